"""The checks of `sayso doctor`, one subject a module."""
