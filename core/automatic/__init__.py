"""The automatic choice of features, method and γ."""
