"""The measurements of `skycaption describe`, and the training of its preposition predictor."""
