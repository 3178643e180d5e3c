"""Fitting the weights of a search's score, and measuring when it says that nothing matches."""
