"""Making what a model knows of real ground: its glossary, its cells' axes, its kinds of cover and its calibration."""
