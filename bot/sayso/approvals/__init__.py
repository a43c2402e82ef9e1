"""The gate in front of every tool, and the decisions that open it."""
