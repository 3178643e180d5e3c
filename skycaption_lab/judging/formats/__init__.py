"""What only older logs of judgments need."""
