"""Which pictures belong together, from what a source says and what the pictures show."""
