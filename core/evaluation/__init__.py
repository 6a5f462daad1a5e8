"""Splits, metrics, sweeps, learning curves and the automatic choice."""
