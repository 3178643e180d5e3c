"""Training the head that draws areas."""
