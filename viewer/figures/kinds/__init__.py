"""A file for each kind of figure that can be exported."""
