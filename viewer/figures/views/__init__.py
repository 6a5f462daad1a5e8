"""Results as panels and charts, for the window and for figures alike."""
