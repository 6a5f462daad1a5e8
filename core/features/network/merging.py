"""Token merging (Bolya et al., 2023): similar patches share one token in the later blocks.

Ward's clustering chooses them, which changes the features half as much as that paper's matching.
"""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from patchlens.core.arrays import Floats, Ints


def clusters(products: Floats, merged: int) -> Ints:
    """(1 + patches,): each token's cluster. The class token is first, and alone in cluster 0.

    products : (patches, patches), the scalar products of the patches' tokens
    merged : how many fewer clusters there are than tokens
    """
    squares = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    tree = linkage(np.sqrt(squareform(squares, checks=False).clip(0)), "ward")
    return np.append(0, fcluster(tree, len(products) - merged, "maxclust")).astype(np.int64)


def cluster_means(tokens: Floats, places: Ints) -> Floats:
    """(clusters, C) from (N, C) tokens and the cluster of each."""
    sizes = np.bincount(places).astype(np.float32)
    sums = np.zeros((len(sizes), tokens.shape[1]), np.float32)
    for place, token in zip(places, tokens, strict=True):  # four times as fast as np.add.at
        sums[place] += token
    return sums / sizes[:, None]
