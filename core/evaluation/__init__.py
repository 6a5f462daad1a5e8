"""Splits, intervals, comparisons, learning curves and the γ study."""
