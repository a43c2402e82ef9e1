"""One module for each measure. Its `measure` prints the figures and returns the verdicts."""
