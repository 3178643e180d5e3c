"""Pictures that can be handed in: large, with what was found outlined, the imagery's date and a scale."""
