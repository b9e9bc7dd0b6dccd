"""The estimator written out for cvxpy, on explicit step columns, sharing no code with the package."""

import cvxpy as cp
import numpy as np


def design(columns, penalty, weight):
    """Columns are (codes, chain length, direction). Returns the matrix, penalty weights and allowed signs."""
    share = weight / weight.sum()
    features, signs = [], []
    for codes, n_chain, direction in columns:
        in_chain = codes < n_chain
        for value in np.unique(codes[in_chain])[1:]:
            step = (in_chain & (codes >= value)).astype(float)
            if penalty == "centered":
                step = in_chain * (step - np.average(step[in_chain], weights=share[in_chain]))
            features.append(step)
            signs.append(direction)
        for value in np.unique(codes[~in_chain]):
            features.append((codes == value).astype(float))
            signs.append(0)
    matrix = np.array(features, float).reshape(-1, len(weight)).T
    mean = share @ matrix
    variance = share @ (matrix - mean) ** 2 if penalty == "centered" else mean
    return matrix, np.sqrt(variance), np.array(signs)


def half_deviance(family, score, target, power=1.5):
    if family == "gaussian":
        return cp.square(score - target) / 2
    if family == "logistic":
        return cp.logistic(score) - cp.multiply(target, score)
    if family == "poisson":
        saturated = target * np.log(np.where(target > 0, target, 1)) - target
        return cp.exp(score) - cp.multiply(target, score) + saturated
    if family == "gamma":
        return cp.multiply(target, cp.exp(-score)) + score - np.log(target) - 1
    a, b = 1 - power, 2 - power
    return cp.multiply(-target / a, cp.exp(a * score)) + cp.exp(b * score) / b + target**b / (a * b)


def minimum(columns, target, family, penalty, strength, weight=None, offset=0.0, power=1.5, exposure=1.0):
    """The least objective, and the scores there. An exposure is a weight in the loss of the rate."""
    weight = np.ones(len(target)) if weight is None else weight
    matrix, scale, signs = design(columns, penalty, weight)
    jumps, level = cp.Variable(matrix.shape[1]), cp.Variable()
    score = matrix @ jumps + level + offset
    norm = scale @ cp.abs(jumps) + (cp.abs(level) if penalty == "btv" else 0)
    loss = exposure * weight / weight.sum() @ half_deviance(family, score, target / exposure, power)
    constraints = [cp.multiply(signs[signs != 0], jumps[signs != 0]) >= 0] if signs.any() else []
    return solved(cp.Problem(cp.Minimize(loss + strength * norm), constraints)), score.value


def minimum_in_ball(columns, target, family, strength, radius):
    """The slides' problem in their own coordinates. Bins outside a chain hang from its first bin."""
    blocks = [cp.Variable(codes.max() + 1) for codes, _, _ in columns]
    score, norm = 0, 0
    for theta, (codes, n_chain, _) in zip(blocks, columns, strict=True):
        score += theta[codes]
        norm += cp.abs(theta[0])
        for k in range(1, theta.size):
            rows, base = ((codes >= k) & (codes < n_chain), k - 1) if k < n_chain else (codes == k, 0)
            norm += np.sqrt(rows.mean()) * cp.abs(theta[k] - theta[base])
    objective = cp.mean(half_deviance(family, score, target)) + strength * norm
    return solved(cp.Problem(cp.Minimize(objective), [cp.norm(cp.hstack(blocks)) <= radius]))


def solved(problem):
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    assert problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)
    return problem.value


def ramp_spans(n_bins):
    """As docs/method.md lists them: from the first and the last edge of each ramp to its number of parts."""
    spans = {}
    for parts in (1, 2, 4, 8):
        for quarter in range(-3, 4 * parts):
            first, last = (
                round(n_bins * np.clip(q, 0, 4 * parts) / (4 * parts)) for q in (quarter, quarter + 4)
            )
            if last - first >= max(2, n_bins / 16):
                spans.setdefault((first, last), parts)
    return spans


def steps_and_ramps(values, edges, weight):
    """One column's features as training sees them, and their penalty weights. NaN is missing."""
    is_present, cuts = ~np.isnan(values), edges[1:-1]
    codes, knots = np.digitize(values, cuts), np.unique(edges)
    atoms = [(values >= cut, min(len(cuts), 16)) for cut in cuts]
    for (first, last), parts in ramp_spans(len(knots) - 1).items():
        atoms.append((np.clip((values - knots[first]) / (knots[last] - knots[first]), 0, 1), parts))
    features = np.zeros((len(values), len(atoms)))
    for feature, (exact, _) in zip(features.T, atoms, strict=True):
        for code in np.unique(codes[is_present]):
            rows = is_present & (codes == code)
            feature[rows] = np.average(exact[rows], weights=weight[rows])
        feature[is_present] -= np.average(feature[is_present], weights=weight[is_present])
    deviations = np.sqrt(np.average(features**2, axis=0, weights=weight))
    return features, deviations * (1 + 0.25 * np.log2([parts for _, parts in atoms]))
