"""Defects from ten good pictures, against AnomalyDINO (Damm et al.) on transformers.

Each folder in DATA/defects is a source whose good class is "good". The peer runs without its
masking and turned references, and needs torch and transformers, which patchlens does not.
"""

from functools import cache
from time import process_time

import numpy as np
from scipy.ndimage import distance_transform_edt
from sklearn.metrics import roc_auc_score

from patchlens.core import OneClassSimilarity, load_dataset
from patchlens.core.features.network.specification import PATCH
from patchlens.core.features.network.tokens import stretched
from patchlens.core.features.network.vit import RGB_DEVIATION, RGB_MEAN
from patchlens.core.features.registry import network
from patchlens.core.features.squares import fine_grid
from tests.benchmarks.bench_network import empty_cache
from tests.benchmarks.timing import Row, error_ratio

GOOD, DEFECTIVE, DRAWS = 10, 5, 3
PEER, PEER_TOKENS = "AnomalyDINO", 1000
WIDENED = 0.04  # of the longer side


def run(data):
    peer_network()
    errors, seconds = [], np.zeros(2)
    for folder in sorted((data / "defects").iterdir()):
        pictures = load_dataset(folder)
        with empty_cache():
            figures, hits, times = measure(pictures)
        seconds += times
        peer, ours, helped, edges = figures
        for work, error in ("10 good", ours), ("and 5 defective", helped), ("on edges", edges):
            yield Row(f"{folder.name}, {work}: 100 − AUROC", error, peer, PEER, "%")
        if hits is not None:
            yield Row(f"{folder.name}: peak on the defect", hits, unit="%", target="80%")
        errors += [figures] if peer > 0.1 else []
    peer, ours, helped, _ = np.transpose(errors)
    yield Row("10 good, over the peer's", error_ratio(ours, peer), unit="×", target="0.85×")
    yield Row("and 5 defective", error_ratio(helped, peer), unit="×", target="0.55×")
    yield Row("training and scoring, processor time", *seconds, PEER, target="2×")


def measure(data):
    """100 − AUROC of the peer and of three models; the peak's hits; ours and the peer's seconds."""
    is_defect, errors, times, hits, tokens = data.labels != "good", [], None, None, None
    for seed in range(DRAWS):
        rng = np.random.default_rng(seed)
        good = rng.permutation(np.flatnonzero(~is_defect))[:GOOD]
        both = np.append(good, rng.permutation(np.flatnonzero(is_defect))[:DEFECTIVE])
        test = np.setdiff1d(np.arange(len(data)), both)

        def fitted(rows, features="dinov2"):
            return OneClassSimilarity("good", features).fit(data.batch[rows], data.labels[rows])

        start = process_time()
        model = fitted(good)
        ours = model.decision_function(data.batch[test])
        middle = process_time()
        if tokens is None:
            tokens = peer_tokens(data.batch, np.append(good, test))
        peer = peer_scores(tokens, good, test)
        if times is None:
            times = middle - start, process_time() - middle
            hits = peak_hits(model, data, test[is_defect[test]])
            tokens |= peer_tokens(data.batch, both[GOOD:])
        others = fitted(both), fitted(good, "edges")
        scores = peer, ours, *(each.decision_function(data.batch[test]) for each in others)
        errors.append([100 - 100 * roc_auc_score(is_defect[test], each) for each in scores])
    return np.mean(errors, axis=0), hits, times


def peak_hits(model, data, rows):
    hits = []
    for row in rows:
        mask = data.true_mask(row)
        if mask is not None and mask.any():
            y, x = model.compare(data.batch[row]).peak(mask.shape)
            hits.append(distance_transform_edt(~mask)[int(y), int(x)] <= WIDENED * max(mask.shape))
    return 100 * np.mean(hits) if hits else None


@cache
def peer_network():
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    return AutoModel.from_pretrained(network().checkpoint.repository).eval()


def peer_tokens(batch, rows):
    """For each row, the last layer's patch tokens at unit length."""
    import torch

    shape, found = tuple(PATCH * side for side in fine_grid(batch, PEER_TOKENS)), {}
    for row in rows:
        rgb = (stretched(batch.most_detailed(row, shape), shape) - RGB_MEAN) / RGB_DEVIATION
        tokens = peer_network()(torch.tensor(rgb.transpose(2, 0, 1)[None])).last_hidden_state
        found[row] = torch.nn.functional.normalize(tokens[0, 1:], dim=1).numpy()
    return found


def peer_scores(tokens, good, test):
    """The mean of the top 1% of the cosine distances to the nearest good token."""
    bank = np.concatenate([tokens[row] for row in good])
    distances = np.array([1 - (tokens[row] @ bank.T).max(axis=1) for row in test])
    return np.sort(distances, axis=1)[:, -round(distances.shape[1] / 100) :].mean(axis=1)
