"""The paper's problem written out with dense matrices, and solved by scikit-learn."""

import numpy as np
from sklearn.svm import SVC


def dense_penalty(shape, connectivity, gamma):
    """I + γB, where aᵀBa sums the squared differences over ordered pairs of neighbours."""
    pixels = np.indices(shape).reshape(2, -1).T
    squares = ((pixels[:, None] - pixels) ** 2).sum(axis=2)
    near = (squares == 1) + (squares == 2) * (0.5**0.5 if connectivity == 8 else 0.0)
    return np.eye(len(pixels)) + 2 * gamma * (np.diag(near.sum(axis=1)) - near)


def objective(weights, offset, planes, signs, penalty, costs):
    """weights : (C, H·W); planes : (N, C, H·W)"""
    slack = np.maximum(1 - signs * (np.tensordot(planes, weights) + offset), 0)
    return np.sum(weights @ penalty * weights) + np.sum(costs * slack)


def optimum(planes, signs, penalty, costs):
    """libsvm's objective, and its dual's: the true optimum lies between them."""
    planes = planes - planes.mean(axis=0)
    smoothed = planes @ np.linalg.inv(penalty)
    kernel = np.tensordot(planes, smoothed, axes=([1, 2], [1, 2]))
    svc = SVC(kernel="precomputed", C=0.5, tol=1e-7, max_iter=2_000_000)
    svc.fit(kernel, signs, sample_weight=np.broadcast_to(costs, len(signs)).copy())
    alpha = svc.dual_coef_[0]
    weights = np.tensordot(alpha, smoothed[svc.support_], axes=1)
    upper = objective(weights, svc.intercept_[0], planes, signs, penalty, costs)
    return upper, 2 * np.abs(alpha).sum() - np.sum(weights @ penalty * weights)
