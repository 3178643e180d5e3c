"""Results as files: tables, layers, contact sheets and chips."""
