"""What the client returns, and how it shows in a notebook."""
