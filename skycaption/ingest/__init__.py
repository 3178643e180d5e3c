"""The client's side of indexing: it reads the files, and the gateway does the rest."""
