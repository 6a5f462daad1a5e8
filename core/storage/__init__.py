"""Model files, project files and tables, written atomically."""
