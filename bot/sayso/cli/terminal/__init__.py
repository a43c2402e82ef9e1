"""The parts of `sayso chat`."""
