"""Scored rows of each family, drawn from a known law, and how often their intervals hold the truth."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, softmax

from binarsity_cli.model.families import cox, gamma, gaussian, logistic, multinomial, poisson, tweedie
from binarsity_cli.model.families.measures import Scored
from binarsity_cli.model.scoring.intervals import intervals

FAMILIES = {
    module.FAMILY.name: module.FAMILY()
    for module in (logistic, gaussian, poisson, gamma, tweedie, multinomial, cox)
}


def draw(family, n_rows, random, group_size=1, weighted=False):
    """The rows of a group share most of their score, and an effect that the model does not know."""
    n_groups = n_rows // group_size
    group = random.integers(0, n_groups, n_rows) if group_size > 1 else np.arange(n_rows)
    score = 0.8 * random.normal(size=n_groups)[group] + 0.6 * random.normal(size=n_rows)
    hidden = random.normal(size=n_groups)[group]
    others = {"group": group.astype(np.uint16)} if group_size > 1 else {}
    others |= {"weight": random.uniform(0.2, 2, n_rows)} if weighted else {}
    noise = 0.7 * random.normal(size=n_rows)
    if family == "logistic":
        score, noise = 1.2 * score - 1.2, 1.2 * noise
        target = random.random(n_rows) < expit(1.15 * score + hidden)
    elif family == "gaussian":
        target = score + 0.6 * hidden + 0.8 * random.normal(size=n_rows)
    elif family == "multinomial":
        score, noise = np.outer(score, [-1, 0, 1]) + np.array([0.3, 0, -0.3]), noise[:, None] * [1, 0, 0]
        chances = softmax(score + np.outer(hidden, [0, 0.7, 0]), axis=1)
        target = (random.random((n_rows, 1)) > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    elif family == "cox":
        death, end = random.exponential(np.exp(-0.8 * score - 0.5 * hidden)), random.exponential(1.5, n_rows)
        score, target, others["time"] = 0.7 * score, death < end, np.minimum(death, end)
    else:
        score, noise, others["exposure"] = 0.4 * score, 0.4 * noise, random.uniform(0.5, 1.5, n_rows)
        mean = others["exposure"] * np.exp(score + 0.3 * hidden - 0.045)
        claims = random.poisson(mean)
        amounts = {
            "poisson": claims,
            "gamma": random.gamma(3, mean / 3),
            "tweedie": random.gamma(2 * claims, 0.5),
        }
        target = amounts[family]
    return Scored(FAMILIES[family], target.astype(float), score, others | {"incumbent": score + noise})


def estimates(rows):
    """Every measure, and its difference from the incumbent's."""
    constant = rows.best_constant()
    ours = rows.family.estimates(rows, constant)
    theirs = rows.family.estimates(replace(rows, score=rows.others["incumbent"]), constant)
    return ours | {f"{name} difference": ours[name].minus(theirs[name]) for name in ours}


def coverage(family, n_rows, n_draws, heeds_groups=True, population=200_000, **law):
    """By measure. The truth is the measure of a far larger table."""
    random = np.random.default_rng(0)
    truth = {name: one.value for name, one in estimates(draw(family, population, random, **law)).items()}
    values, limits = [], []
    for _ in range(n_draws):
        rows = draw(family, n_rows, random, **law)
        if not heeds_groups:
            del rows.others["group"]
        measured = list(estimates(rows).values())
        values.append([one.value for one in measured])
        limits.append(intervals(rows, measured))
    if family == "cox":  # Its loss grows with the risk sets, so the truth is its mean in tables of this size.
        truth["partial_log_loss"] = np.mean(values, axis=0)[1]
    low, high = np.array(limits).T
    true_values = np.array(list(truth.values()))[:, None]
    return dict(zip(truth, ((low <= true_values) & (true_values <= high)).mean(axis=1).tolist(), strict=True))
