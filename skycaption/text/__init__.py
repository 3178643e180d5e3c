"""Words: the tokeniser, and the little English that the rules need."""
