"""A folder or zip archive of picture files, and what its names say about them."""
