"""What `find` looks for: from words, and from marks."""
