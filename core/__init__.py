"""Numbers in, numbers out: no Qt, no plotting, no printing."""
