"""Model files, their codec and container, tables and crops, written atomically."""
