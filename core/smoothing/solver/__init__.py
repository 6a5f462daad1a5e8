"""The numerics that solve a batch of SVMs. `active_set` is the entry."""
