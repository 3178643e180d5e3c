"""From the cells of two dates to what changed on the ground between them."""
