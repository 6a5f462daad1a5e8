"""The Data page: what was loaded, its labels and its alignment."""
