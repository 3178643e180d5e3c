"""What the panel and the Processing algorithms ask of a server. None of it touches the window."""
