"""Rows are the truth: tables, queries, the audit chain and dispatch."""
