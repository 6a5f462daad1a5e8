"""The Predict page: decisions on new pictures."""
