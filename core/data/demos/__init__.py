"""Small sets that ship with patchlens, or that it generates."""
