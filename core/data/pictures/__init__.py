"""One picture file becomes pixels."""
