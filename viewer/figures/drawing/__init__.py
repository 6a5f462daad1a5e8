"""A Sheet is arranged into marks, and matplotlib draws those."""
