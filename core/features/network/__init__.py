"""The pretrained network: its weights, its graph, and the cache of its feature maps."""
