"""A trained model decides on new pictures, and says which ones are unfamiliar."""
