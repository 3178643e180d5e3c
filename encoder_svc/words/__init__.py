"""Words' vectors and weights, for Word Mover's Distance."""
