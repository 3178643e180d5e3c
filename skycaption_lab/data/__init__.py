"""Data sets, their splits, and the backbone's features of them."""
