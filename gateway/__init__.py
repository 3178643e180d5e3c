"""The public API, and the commands and tools around it."""
