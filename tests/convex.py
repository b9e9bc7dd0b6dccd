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
