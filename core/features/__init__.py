"""Feature extractors: what a method sees in place of the raw picture."""
