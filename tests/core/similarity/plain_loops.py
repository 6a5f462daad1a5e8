"""The equations of Paclík et al. as plain loops: the oracle of the tests, and a peer for speed.

Pictures are (N, H, W), or (N, H, W, channels).
"""

from dataclasses import dataclass

import numpy as np

VARIANCE_FLOOR = 1e-9


def correlate(images, prototype):
    """Eq. 1, for each picture. Whatever is flat has correlation 0."""
    rows, template = images.reshape(len(images), -1), prototype.ravel()
    rows = rows - rows.mean(axis=1, keepdims=True)
    template = template - template.mean()
    norms, norm = np.sqrt((rows**2).sum(axis=1)), np.sqrt((template**2).sum())
    varies = (norms > 1e-6) & (norm > 1e-6)
    return np.where(varies, rows @ template / np.where(varies, norms * norm, 1), 0)


def cut(images, region):
    row, col, height, width = region
    return images[:, row : row + height, col : col + width]


def local_match(images, prototype, region):
    return correlate(cut(images, region), cut(prototype[None], region))


def s_mean(images, prototype, regions):
    """Eq. 2."""
    return np.mean([local_match(images, prototype, region) for region in regions], axis=0)


def criterion(similarity, is_target):
    """Eq. 3."""
    own, rest = similarity[is_target], similarity[~is_target]
    spread = sum(side.var(ddof=1) for side in (own, rest) if len(side) > 1)
    return (own.mean() - rest.mean()) ** 2 / max(spread, VARIANCE_FLOOR)


def forward(matches, is_target):
    """`matches` maps each region to its match with every picture, here and below."""
    chosen, total, reached = [], 0, -1
    while left := [region for region in matches if region not in chosen]:
        tried = [criterion((total + matches[r]) / (len(chosen) + 1), is_target) for r in left]
        if max(tried) <= reached:
            break
        chosen.append(left[np.argmax(tried)])
        total, reached = total + matches[chosen[-1]], max(tried)
    return chosen


def joint_criterion(matches, regions, is_target):
    return criterion(np.mean([matches[region] for region in regions], axis=0), is_target)


def ranked(matches, regions, is_target):
    return sorted(regions, key=lambda region: -criterion(matches[region], is_target))


def backward(matches, is_target):
    kept = list(matches)
    while len(kept) > 1:
        without = [[region for region in kept if region != dropped] for dropped in kept]
        tried = [joint_criterion(matches, regions, is_target) for regions in without]
        if max(tried) <= joint_criterion(matches, kept, is_target):
            break
        kept = without[np.argmax(tried)]
    return ranked(matches, kept, is_target)


def individual(matches, is_target):
    order = ranked(matches, matches, is_target)
    tried = [joint_criterion(matches, order[: k + 1], is_target) for k in range(len(order))]
    return order[: np.argmax(tried) + 1]


def select_regions(images, labels, row, pool, search=forward):
    prototype = images[row]
    usable = [region for region in pool if np.ptp(cut(prototype[None], region)) > 1e-6]
    matches = {region: local_match(images, prototype, region) for region in usable}
    return search(matches, labels == labels[row])


def draw_pool(shape, size=6, count=300, seed=0):
    rows, cols = range(shape[0] - size + 1), range(shape[1] - size + 1)
    every = [(row, col, size, size) for row in rows for col in cols]
    if count is None or count >= len(every):
        return every
    drawn = np.random.default_rng(seed).choice(len(every), count, replace=False)
    return [every[place] for place in sorted(drawn)]


def k_centres(images, count):
    # The mean correlation with all pictures is highest where that with their mean z-score is.
    typical = np.mean([(image - image.mean()) / image.std() for image in images], axis=0)
    chosen = [int(np.argmax(correlate(images, typical).round(9)))]
    distances = np.full(len(images), np.inf)
    while len(chosen) < min(count, len(images)):
        distances = np.minimum(distances, 1 - correlate(images, images[chosen[-1]]))
        distances[chosen] = -1
        chosen.append(int(np.argmax(distances)))
    return chosen


def choose_prototypes(images, labels, count):
    varies = np.array([np.ptp(image) > 1e-6 for image in images])
    classes = [np.flatnonzero(varies & (labels == label)) for label in np.unique(labels)]
    return [int(row) for rows in classes for row in rows[k_centres(images[rows], count)]]


@dataclass
class PlainModel:
    prototypes: list  # training rows
    pictures: np.ndarray
    regions: list

    def transform(self, images):
        pairs = zip(self.pictures, self.regions, strict=True)
        return np.column_stack([s_mean(images, picture, regions) for picture, regions in pairs])


def fit(images, labels, n_prototypes=10, size=6, pool_size=300, seed=0, search=forward):
    pool = draw_pool(images.shape[1:3], size, pool_size, seed)
    prototypes = choose_prototypes(images, labels, n_prototypes)
    regions = [select_regions(images, labels, row, pool, search) for row in prototypes]
    return PlainModel(prototypes, images[prototypes], regions)
