"""WHO TABLE FAMILY BINS RATIO THREADS: 50 lambdas down to RATIO times the largest, on the same step columns.

WHO is ours, adelie or tick. Timing starts from each tool's own input form (bin codes, the dense step matrix,
the sparse one-hot matrix), and one function scores the coefficients of both path solvers.
"""

import json
import sys
import time

import numpy as np
import pandas as pd

TOLERANCE = 1e-4
"""Our optimality tolerance along the path, chosen to be at least as exact as adelie's default."""


def ours(codes, target, family, n_bins, strengths, threads):
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    from binarsity_cli.model.families import family_named
    from binarsity_cli.model.families.timeline import Timeline
    from binarsity_cli.model.solver.dense import chain_problem
    from binarsity_cli.model.solver.lasso import ProximalNewton

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        loss = family_named(family)
        if family == "cox":
            (times, events), order = target, np.argsort(target[0])
            loss = type(loss)(Timeline.of(times[events > 0], None))
            codes, target = codes[:, order], 2 * loss.timeline.cells(times[order]) + events[order]
        problem = chain_problem(codes, target, loss, "centered", pool if threads > 1 else None)
        solver = ProximalNewton(problem)
        # Like adelie, a path keeps only the coefficients that are not zero.
        kept = [problem.design.sparse(solver.solve(own, TOLERANCE).point.coefficients) for own in strengths]
        seconds = time.perf_counter() - start
    path = list(map(problem.design.dense, kept))
    levels = [point[0] - point @ problem.basis.centre for point in path]
    return seconds, levels, [point[1:].reshape(-1, n_bins)[:, 1:] for point in path]


def adelie(codes, target, family, n_bins, strengths, threads):
    import adelie

    steps = np.asfortranarray(
        (codes.T[:, :, None] >= np.arange(1, n_bins)).reshape(codes.shape[1], -1), float
    )
    if family == "cox":
        loss = adelie.glm.cox(np.zeros(codes.shape[1]), *target, tie_method="breslow")
    else:
        loss = adelie.glm.binomial(target) if family == "logistic" else adelie.glm.gaussian(target)
    options = {"penalty": steps.std(axis=0), "early_exit": False, "progress_bar": False, "n_threads": threads}
    start = time.perf_counter()
    state = adelie.grpnet(adelie.matrix.dense(steps, n_threads=threads), loss, lmda_path=strengths, **options)
    seconds = time.perf_counter() - start
    return seconds, state.intercepts, state.betas.toarray().reshape(len(strengths), len(codes), -1)


def tick(codes, target, n_bins, strength):
    """Its own variant of the penalty, at the one lambda whose jumps weigh about as ours do."""
    from scipy import sparse
    from tick.linear_model import LogisticRegression

    starts = np.arange(len(codes)) * n_bins
    row_starts = np.arange(len(target) + 1) * len(codes)
    one_hot = sparse.csr_matrix((np.ones(codes.size), (codes.T + starts).ravel(), row_starts))
    blocks = {"blocks_start": starts, "blocks_length": np.full(len(codes), n_bins)}
    start = time.perf_counter()
    LogisticRegression(penalty="binarsity", C=1 / (0.4 * strength), **blocks).fit(one_hot, target)
    return time.perf_counter() - start


def main(who, path, family, n_bins, ratio, threads):
    table = pd.read_parquet(path)
    target = table.pop("y").to_numpy(float)
    events = table.pop("event").to_numpy(float) if family == "cox" else None
    ranks = table.to_numpy().T.argsort(axis=1).argsort(axis=1)
    codes = np.ascontiguousarray(ranks * n_bins // len(target), np.uint8)

    def above(values):
        return np.array([np.bincount(column, values)[::-1].cumsum()[-2::-1] for column in codes]) / len(
            target
        )

    share = above(np.ones(len(target)))
    scale = np.sqrt(share * (1 - share))
    order = np.argsort(target)
    if family == "cox":  # The table has no tied times.
        residuals = events - np.cumsum(events[order] / np.arange(len(target), 0, -1))[order.argsort()]
    else:
        residuals = target - target.mean()
    strengths = np.max(np.abs(above(residuals)) / scale) * np.geomspace(1, ratio, 50)
    if who == "tick":
        return {"seconds": tick(codes, target, n_bins, strengths[25])}

    def objective(level, jumps, strength):
        tables = np.pad(jumps.cumsum(axis=1), ((0, 0), (1, 0)))
        score = level + np.take_along_axis(tables, codes, axis=1).sum(axis=0)
        if family == "cox":
            loss = events[order] * (np.logaddexp.accumulate(score[order][::-1])[::-1] - score[order])
        elif family == "logistic":
            loss = np.logaddexp(0, score) - target * score
        else:
            loss = (score - target) ** 2 / 2
        return loss.mean() + strength * np.sum(scale * np.abs(jumps))

    solve = ours if who == "ours" else adelie
    repeats = 1 if who == "adelie" and family != "gaussian" else 3
    outcome = (target, events) if family == "cox" else target
    runs = [solve(codes, outcome, family, n_bins, strengths, threads) for _ in range(repeats)]
    seconds, levels, jumps = min(runs, key=lambda run: run[0])
    return {"seconds": seconds, "objectives": list(map(objective, levels, jumps, strengths))}


if __name__ == "__main__":
    who, path, family, n_bins, ratio, threads = sys.argv[1:]
    print(json.dumps(main(who, path, family, int(n_bins), float(ratio), int(threads))))
