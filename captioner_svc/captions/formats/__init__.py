"""How models of formats 1 and 2 describe a picture."""
