"""What a person runs: the commands, the launcher of services, exports and the demo."""
