"""From the cells of listed tiles to things on the ground."""
