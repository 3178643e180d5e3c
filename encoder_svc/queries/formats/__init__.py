"""The queries of models of older formats."""
