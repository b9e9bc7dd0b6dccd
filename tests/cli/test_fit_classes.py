"""Many classes, against cvxpy, enumeration and scikit-learn's measures."""

import io
import itertools
import json
import sqlite3
from pathlib import Path

import cvxpy as cp
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import binarsity_cli
from binarsity_cli.model.solver.classes.gram import add_products
from tests.policies import fit, predict

LABELS = ["high", "it's <b>", "low", "none"]
PROBABILITIES = [f"probability_{label}" for label in LABELS]


def jobs(n_rows=400, seed=0, corner=0):
    rng = np.random.default_rng(seed)
    size, hour, queue = (
        rng.integers(0, 6, n_rows),
        rng.integers(0, 5, n_rows),
        rng.choice(list("abcdef"), n_rows),
    )
    scores = np.column_stack(
        [
            2.0 * (size > 3),
            2.0 * np.isin(queue, ["a", "d"]),
            1.5 * (size > 3) - 2 * (hour < 2),
            corner * ((size < 3) ^ (hour < 2)),
        ]
    )
    label = np.array(LABELS)[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    return pd.DataFrame(
        {"size": size, "hour": hour, "queue": queue, "w": rng.integers(1, 4, n_rows), "y": label}
    )


def classes(binarsity, frame, *flags, status=0):
    return fit(binarsity, frame.drop(columns=[] if "w" in flags else "w"), "y", *flags, status=status)


def test_the_objective_and_the_probabilities_equal_cvxpys(binarsity):
    frame = jobs(80)
    model, _ = classes(binarsity, frame, "--lambda", 0.02, "--shape", "steps", "--weight", "w")
    steps = [frame[name] >= cut for name, top in (("size", 6), ("hour", 5)) for cut in range(1, top)]
    design = np.column_stack([*steps, *(frame.queue == level for level in "abcdef")]) * 1.0
    shares, jumps, levels = (
        np.average(design, axis=0, weights=frame.w),
        cp.Variable((15, 4)),
        cp.Variable((1, 4)),
    )
    score = design @ jumps + np.ones((80, 1)) @ levels
    own = cp.sum(cp.multiply(score, pd.get_dummies(frame.y).to_numpy(float)), axis=1)
    loss = frame.w.to_numpy() @ (cp.log_sum_exp(score, axis=1) - own) / frame.w.sum()
    problem = cp.Problem(cp.Minimize(loss + 0.02 * cp.sum(np.sqrt(shares * (1 - shares)) @ cp.abs(jumps))))
    assert model["fit"]["objective"] == pytest.approx(problem.solve(cp.CLARABEL), abs=1e-7)
    scored = predict(binarsity, frame)
    assert scored[PROBABILITIES].to_numpy() == pytest.approx(softmax(score.value, axis=1), abs=1e-3)
    assert list(scored.prediction) == [LABELS[at] for at in scored[PROBABILITIES].to_numpy().argmax(axis=1)]
    assert (model["family"], model["format_version"], model["labels"]) == ("multinomial", 2, LABELS)


def test_a_budget_finds_the_best_shared_cuts(binarsity):
    frame = jobs().drop(columns="queue")
    model, _ = classes(binarsity, frame, "--max-steps", 2, "--lambda", 0)
    steps = {
        (name, cut): frame[name] >= cut for name, top in (("size", 6), ("hour", 5)) for cut in range(1, top)
    }

    def loss(pair):
        design = np.column_stack([steps[key] for key in pair]) * 1.0
        peer = LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-10).fit(design, frame.y)
        return metrics.log_loss(frame.y, peer.predict_proba(design))

    best = min(itertools.combinations(steps, 2), key=loss)
    assert {(own["column"]["name"], cut) for own in model["terms"] for cut in own["cuts"]} == set(best)
    assert model["fit"]["binarsity"] == 2 and model["fit"]["objective"] == pytest.approx(loss(best), abs=1e-6)


def test_limits_on_bins_hold_and_alike_levels_are_grouped(binarsity):
    model, _ = classes(binarsity, jobs(900), "--max-bins", 2, "--min-share", 0.1, "--folds", 2)
    (groups,) = (own["groups"] for own in model["terms"] if own["kind"] == "levels")
    assert sorted(group["levels"] for group in groups) == [["a", "d"], ["b", "c", "e", "f"]]
    rows = [own["rows"] for own in model["terms"] if own["kind"] == "steps"]
    assert np.shape(rows) == (2, 2) and np.min(rows) >= 90 and model["fit"]["converged"]


@pytest.mark.parametrize("flags", ["--depth 3", "--depth 2 --max-steps 8"])
def test_rules_pay_and_every_format_agrees_with_predict(binarsity, flags):
    model, _ = classes(binarsity, jobs(600, corner=4), "--folds", 2, *flags.split())
    assert (
        model["fit"]["converged"]
        and model["validation"]["rules_loss"] < model["validation"]["additive_loss"] - 0.05
    )
    new = jobs(200, 1, 4).replace("f", "unseen")
    scored, database = predict(binarsity, new, "--contributions"), sqlite3.connect(":memory:")
    sums = [scored[[name for name in scored if name.endswith(f"[{label}]")]].sum(axis=1) for label in LABELS]
    assert softmax(np.column_stack(sums), axis=1) == pytest.approx(scored[PROBABILITIES].to_numpy())
    new.to_sql("data", database)
    for dialect in ([], ["--dialect", "sqlite"]):
        found = pd.read_sql(binarsity("explain", "model.json", "--format", "sql", *dialect).out, database)
        assert list(found.prediction) == list(scored.prediction)
        assert found[PROBABILITIES].to_numpy() == pytest.approx(scored[PROBABILITIES].to_numpy(), rel=1e-9)
    lines = pd.read_csv(
        io.StringIO(binarsity("explain", "model.json", "--format", "csv").out),
        keep_default_na=False,
        float_precision="round_trip",
    )
    assert list(lines.query("kind == 'intercept'").effect) == model["intercept"]
    binarsity("explain", "model.json", "-o", "m.xlsx", "--base", "largest")
    has_ramps = any(term["kind"] == "ramps" for term in model["terms"])
    at_ends = [f"{label} at the end" for label in LABELS] if has_ramps else []
    assert list(next(openpyxl.load_workbook("m.xlsx").active.values))[4:] == LABELS + at_ends
    assert "<b>" in binarsity("explain", "model.json").out
    for command in (["explain"], ["evaluate", "score.csv"], ["drift", "score.csv"]):
        page = binarsity(command[0], "model.json", *command[1:], "--format", "html").out
        assert "it&#39;s &lt;b&gt;" in page and "s <b>" not in page


def test_the_measures_and_the_confusion_table_equal_scikit_learns(binarsity):
    classes(binarsity, jobs(), "--lambda", 0.01, "--weight", "w")
    new = jobs(seed=1)
    scored, weights = predict(binarsity, new), {"sample_weight": new.w}
    report = json.loads(binarsity("evaluate", "model.json", "score.csv", "--json").out)
    assert report["measures"] == pytest.approx(
        {
            "log_loss": metrics.log_loss(new.y, scored[PROBABILITIES], **weights),
            "brier": np.average(
                ((scored[PROBABILITIES] - pd.get_dummies(new.y).to_numpy()) ** 2).sum(axis=1), weights=new.w
            ),
            "accuracy": metrics.accuracy_score(new.y, scored.prediction, **weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(new.y, scored.prediction, **weights),
        }
    )
    assert (
        report["confusion"]["rows"] == metrics.confusion_matrix(new.y, scored.prediction, **weights).tolist()
    )
    shares = new.groupby("y").w.sum() / new.w.sum()
    assert report["baseline"]["log_loss"] == pytest.approx(-shares @ np.log(shares))


def test_python_and_the_classifier_keep_the_callers_labels(tmp_path):
    from binarsity_cli.estimators import BinarsityClassifier

    frame = jobs().assign(y=lambda own: own.y.map(dict(zip(LABELS, [10, 2, 33, -1], strict=True))))
    model = binarsity_cli.fit(frame, "y", family="multinomial", strength=0.02, exclude="w")
    features = frame.drop(columns=["w", "y"])
    for y in (frame.y, frame.y.astype(str)):
        estimator = BinarsityClassifier(strength=0.02).fit(features, y)
        expected = model.probabilities(frame)[[str(label) for label in estimator.classes_]]
        assert estimator.predict_proba(features) == pytest.approx(expected.to_numpy(), abs=1e-6)
        assert list(map(float, estimator.predict(features))) == list(model.predict(frame))
    model.save(tmp_path / "m.json")
    assert list(BinarsityClassifier.load(tmp_path / "m.json").predict(features)) == list(model.predict(frame))


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda own: own.y.mask(own.index == 7, "odd"), [], 'line 9, column "y": the label "odd" has 1 row'),
        (lambda own: "L" + (own.index % 101).astype(str), [], "more than 100 labels"),
        (lambda own: own.y, ["--increasing", "size"], "--increasing does not go with --family multinomial"),
        (lambda own: own.y, ["--positive", "low"], "one label too many"),
    ],
)
def test_what_cannot_be_classes_is_refused(binarsity, change, flags, message):
    assert message in classes(binarsity, jobs().assign(y=change), *flags, status=2)[1].err


def test_two_spellings_of_one_label_draw_a_warning(binarsity):
    frame = jobs().replace({"none": "Low"})
    assert (
        '"Low", "low" count as different classes' in classes(binarsity, frame, "--lambda", 0.1, "-q")[1].err
    )


def test_effects_that_do_not_match_the_labels_are_damage(binarsity):
    model, _ = classes(binarsity, jobs(), "--lambda", 0.1)
    Path("model.json").write_text(json.dumps(model | {"intercept": 0.5}))
    assert "damaged" in binarsity("explain", "model.json", status=2).err


@pytest.mark.parametrize("flags", ["--lambda 0", "--lambda 0.01 --unpenalized size --weight w"])
def test_separated_classes_converge_with_a_warning(binarsity, flags):
    frame = jobs(40)
    frame = frame.assign(w=frame.w / 7, y=np.array(LABELS)[frame["size"] // 2])
    model, outcome = classes(binarsity, frame, *flags.split())
    assert model["fit"]["converged"] and "separated" in outcome.err
    assert list(predict(binarsity, frame).prediction) == list(frame.y)


def test_the_hessian_stays_convex_where_a_label_is_all_but_certain():
    gram = np.zeros((3, 3))
    add_products(gram, np.ones((3, 1)), np.arange(3), np.array([[1], [1e-20], [1e-15]]), np.ones(1))
    assert np.linalg.eigvalsh(gram).min() > -1e-9 * gram.max()


def test_forcing_more_effects_than_a_hessian_can_hold_is_refused_at_once(binarsity):
    rows = np.arange(700)
    frame = pd.DataFrame({"site": [f"s{at}" for at in rows % 70], "y": [f"k{at}" for at in rows % 99]})
    outcome = fit(binarsity, frame, "y", "--unpenalized", "site", "--max-bins", 99, status=2)[1]
    assert "69 steps for each of 99 labels" in outcome.err
