"""How cells are compared between dates, and named."""
