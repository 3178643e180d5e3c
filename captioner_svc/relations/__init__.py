"""Objects in ordinary photos and the prepositions between them, after Birmingham and Muscat (2017)."""
