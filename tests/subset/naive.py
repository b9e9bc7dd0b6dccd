"""Dense recomputations that share no code with the package, and awkward matrices to run them on."""

import numpy as np


def residual(data, subset):
    columns = data[:, list(subset)]
    lengths = np.linalg.norm(columns, axis=0)
    left, values, _ = np.linalg.svd(columns[:, lengths > 0] / lengths[lengths > 0], full_matrices=False)
    basis = left[:, values > 1e-13]
    return data - basis @ (basis.T @ data)


def error(data, subset):
    return np.sum(residual(data, subset) ** 2)


def share(data, subset):
    centered = data - data.mean(axis=0)
    return 1 - error(centered, subset) / np.sum(centered**2)


def ratios(data, subset, k):
    tail, left = np.linalg.svd(data, compute_uv=False)[k:], residual(data, subset)
    return np.linalg.norm(left) / np.linalg.norm(tail), np.linalg.norm(left, 2) / tail[0]


def with_spectrum(generator, height, width, values):
    left = np.linalg.qr(generator.standard_normal((height, len(values))))[0]
    right = np.linalg.qr(generator.standard_normal((width, len(values))))[0]
    return left * values @ right.T


def awkward(kind, generator, height, width, k):
    data = generator.standard_normal((height, width))
    if kind == "nearly low rank":
        return generator.standard_normal((height, k)) @ generator.standard_normal((k, width)) + 1e-8 * data
    if kind == "duplicates":
        data[:, 1::3], data[:, 2] = data[:, : width - 1 : 3], 0
    if kind == "badly scaled":
        data *= 10.0 ** generator.integers(-3, 4, width)
    if kind == "counts":
        return generator.integers(200, 256, (height, width)) * (generator.random((height, width)) < 0.5) * 1.0
    return data


KINDS = ("plain", "nearly low rank", "duplicates", "badly scaled", "counts")


def ridge_estimates(train, subset, penalty, rows):
    """`rows` rebuilt from their cells in `subset`, which stay as they are."""
    subset, means = list(subset), train.mean(axis=0)
    inputs = (train - means)[:, subset]
    weights = np.linalg.solve(inputs.T @ inputs + penalty * np.eye(len(subset)), inputs.T @ (train - means))
    rebuilt = means + (rows - means)[:, subset] @ weights
    rebuilt[:, subset] = rows[:, subset]
    return rebuilt


def factors_and_noise(height, width, rank, noise, seed=0):
    generator = np.random.default_rng(seed)
    signal = generator.standard_normal((height, rank)) @ generator.standard_normal((rank, width))
    return signal + noise * generator.standard_normal((height, width))
