import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from binarsity_cli import oracle_check, quadrature
from experiments import baseline, claims, index, published
from experiments.findings import gather
from experiments.rates import REGRESSIONS, SPACES, quadrature_rates

REGRESSION = {"rows": 200, "features": 3, "bins": 2, "jumps": 1, "level": 0, "replicates": 4}
REGRESSION |= {"sizes": [400, 800], "widths": [8, 20]}


def as_saved(result):
    return json.loads(json.dumps(result.to_dict()))


@pytest.fixture(scope="module")
def reports():
    """Small runs, under the names of the real ones."""
    squares = as_saved(oracle_check("least-squares", noise=0.25, **REGRESSION))
    logistic = as_saved(oracle_check("logistic", **REGRESSION))
    columns = as_saved(oracle_check("columns", k=19, draws=4))
    nodes = as_saved(
        quadrature(space="sobolev", order=3, k=[9, 13, 17], method=["dpp", "monte-carlo"], draws=4)
    )
    return {
        **{name: logistic if family == "Logistic" else squares for name, family in REGRESSIONS.items()},
        **dict.fromkeys(SPACES, nodes),
        "algorithm-2": squares,
        "toy-3": columns,
        "toy-5": columns,
        "eigenvalues": as_saved(oracle_check("quadrature", space="sobolev", k=5, draws=4)),
    }


def verdicts(reports):
    return {claim.statement: claims.rule(claim, gather(reports)).verdict for claim in claims.BINARSITY}


@pytest.mark.parametrize(
    ("counterexample", "check", "verdict"),
    [
        ("holds", "holds", "holds"),
        ("holds", "undecided", "undecided"),
        ("holds", "violated", "false as printed"),
        ("violated", "holds", "holds as corrected"),
        ("violated", "undecided", "false as printed"),
        ("violated", "violated", "false as printed"),
    ],
)
def test_a_verdict_follows_from_the_findings(counterexample, check, verdict):
    claim = claims.Claim("", "", "", lambda *_: "", ["run/check"], ["run/example"])
    findings = {"run/example": [{"verdict": counterexample}], "run/check": [{"verdict": check}]}
    assert claims.rule(claim, findings).verdict == verdict
    assert claims.rule(claim, {}).verdict == "undecided"


def test_a_wrong_estimator_changes_the_verdict_on_the_rate(reports):
    zero = as_saved(oracle_check("least-squares", noise=0.25, impostor="zero", **REGRESSION))
    rate = r"\(\log(d)/n\) for least squares, \(p \gg n\)"
    assert verdicts(reports)[rate] != "false as printed"
    assert verdicts(reports | {"theorem-1-wide": zero})[rate] == "false as printed"


def test_monte_carlo_and_the_dpp_each_fail_the_rate_of_the_other():
    nodes = as_saved(
        quadrature(space="sobolev", order=3, k=[5, 11, 21, 41], method=["dpp", "monte-carlo"], draws=12)
    )
    other = {"dpp": "monte-carlo", "monte-carlo": "dpp"}
    swapped = nodes | {
        "convergence": [row | {"method": other[row["method"]]} for row in nodes["convergence"]]
    }
    right, wrong = (
        {rate.name: rate.slope.verdict for rate in quadrature_rates({"quadrature-sobolev": report})}
        for report in (nodes, swapped)
    )
    assert right["dpp"] == "holds" and right["monte-carlo"] != "violated"
    assert wrong == {"dpp": "violated", "monte-carlo": "violated"}


@pytest.mark.parametrize(("noise", "verdict"), [(0.1, "holds"), (3.0, "violated")])
@pytest.mark.parametrize(("metric", "score"), [("AUC", roc_auc_score), ("RMSE", root_mean_squared_error)])
def test_a_fit_that_is_worse_than_the_linear_one_is_caught(metric, score, noise, verdict, monkeypatch):
    monkeypatch.setattr(baseline, "_RESAMPLES", 20)
    generator, observed = np.random.default_rng(0), np.arange(300) % 2
    ours, linear = (observed + generator.normal(0, scale, 300) for scale in (noise, 0.7))
    report = {"metric": metric, "difference": baseline.difference_interval(score, observed, ours, linear)}
    assert gather({"hmeq": report})["hmeq/better fit"][0]["verdict"] == verdict


@pytest.mark.parametrize(
    ("method", "start_agrees", "verdict"),
    [("double-phase", True, "holds"), ("double-phase", False, "undecided"), ("dpp", True, "undecided")],
)
def test_rounding_excuses_only_the_double_phase_and_only_if_a_start_agrees(method, start_agrees, verdict):
    report = {"plain": {method: {"agrees": False}}, "boosted": {}}
    report["rounding"] = {"plain": [{"agrees": False}, {"agrees": start_agrees}]}
    assert gather({"basehock": report})["basehock/median"][0]["verdict"] == verdict


def test_other_bins_than_the_slides_are_caught():
    findings = gather({"binarization": {"matrix": published.BINARIZED[::-1]}})
    assert findings["binarization/example"][0]["verdict"] == "violated"


def test_the_page_rules_on_every_claim_that_ran_and_fetches_nothing(reports, tmp_path, monkeypatch):
    pytest.importorskip("latex2mathml")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_: None)
    for name, report in reports.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "report.json").write_text(json.dumps(report))
    index.write_index(tmp_path)
    page, errata = (
        Path(tmp_path, name).read_text(encoding="utf-8") for name in ("index.html", "errata.html")
    )

    assert set(re.findall(r"no result from ([\w-]+)", page)) == {"binarization", "hmeq", "basehock"}
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'<h2 id="(\w+)"', page))
    assert "<math" in page and r"\(" not in page and not re.search(r'<script|(src|href)="http', page)
    assert all(f"<td>{check['name']}</td>" in page for check in reports["toy-3"]["checks"])
    assert 'href="errata.html"' in page
    assert "<strong>Proposition 1</strong>" in errata and "<table>" in errata and ".md" not in errata
