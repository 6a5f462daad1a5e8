"""The simple methods that the first paper compares with."""
