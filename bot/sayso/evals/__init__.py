"""The parts of `sayso eval`."""
