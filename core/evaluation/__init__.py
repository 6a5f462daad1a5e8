"""Splits, intervals, comparisons, learning curves, the γ study and the automatic choice."""
