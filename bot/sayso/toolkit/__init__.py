"""Tools: declaring, loading and describing them."""
