"""What makes a backbone run faster, and changes no model."""
