"""Figures, the window and the command line."""
