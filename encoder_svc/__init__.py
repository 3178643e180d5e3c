"""The encoder: sentences to weighted word vectors and a query vector."""
