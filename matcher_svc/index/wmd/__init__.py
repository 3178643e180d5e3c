"""Word Mover's Distance, and its lower bounds."""
