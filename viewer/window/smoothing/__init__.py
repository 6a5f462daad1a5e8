"""The Smoothing page: the discriminant image along γ."""
