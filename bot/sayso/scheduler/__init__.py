"""Lanes, the jobs that are done in them, and getting both to a worker."""
