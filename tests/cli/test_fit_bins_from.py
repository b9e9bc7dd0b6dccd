"""Given bins without a penalty, and offsets, against statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.policies import TARGETS, fit, policies, predict, term

NEW = policies(600, seed=1).assign(before=lambda own: own.noise / 3, agent=np.arange(600) % 70)
FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
}


def write_bins(family="logistic", target="lapsed", cuts=(30, 55.5), **more):
    """As a user might leave a file: cuts and groups, but no effects to match."""
    groups = [{"levels": ["south"]}, {"levels": ["north", "east"]}, {"levels": ["west"]}]
    terms = [
        {"kind": "steps", "column": {"name": "age", "kind": "number"}, "cuts": list(cuts), "effects": [1]},
        {"kind": "steps", "column": {"name": "income", "kind": "number"}, "cuts": [25000]},
        {"kind": "levels", "column": {"name": "region", "kind": "text"}, "groups": groups},
    ]
    head = {"format": "binarsity-model", "format_version": 1, "family": family, "terms": terms}
    Path("bins.json").write_text(json.dumps(head | {"target": {"name": target, "kind": "number"}} | more))


def indicators(frame):
    region = frame.region.map({"south": 0, "north": 1, "east": 1, "west": 2})
    income = np.where(frame.income.isna(), 2, frame.income >= 25000)
    return [np.eye(3)[codes] for codes in (np.digitize(frame.age, [30, 55.5]), income, region)]


def saved(model, plural, singular):
    income, groups = term(model, "income"), term(model, "region")["groups"]
    by_level = {group["levels"][0]: group[singular] for group in groups}
    regions = [by_level[level] for level in ("south", "east", "west")]
    return [*term(model, "age")[plural], *income[plural], income["missing"][singular], *regions]


@pytest.mark.parametrize(
    ("family", "flags"),
    [
        *((family, "") for family in FAMILIES),
        ("logistic", "--offset before --weight weight"),
        ("gaussian", "--offset before --weight years"),
        *((family, "--weight weight") for family in ("gamma", "poisson", "tweedie")),
        *((family, "--count weight") for family in ("gaussian", "logistic", "gamma")),
        *((family, "--group agent") for family in ("gaussian", "logistic")),
        ("gamma", "--exposure years"),
        ("poisson", "--exposure years --count weight"),
        ("poisson", "--exposure years --group agent --weight weight"),
        ("logistic", "--count weight --weight years"),
        ("tweedie", "--exposure years --offset before"),
    ],
)
def test_effects_and_standard_errors_equal_a_glm(binarsity, family, flags):
    write_bins(family, TARGETS[family])
    frame = NEW[NEW.weight > 0]
    model, _ = fit(binarsity, frame, TARGETS[family], "--bins-from", "bins.json", *flags.split())
    weight = frame[flags.split("--weight ")[1]].to_numpy() if "--weight" in flags else np.ones(len(frame))
    count = frame.weight.to_numpy() if "--count" in flags else np.ones(len(frame))
    years = frame.years.to_numpy() if "--exposure" in flags else 1
    blocks = indicators(frame)
    design = np.column_stack([np.ones(len(frame)), *(own[:, 1:] for own in blocks)])
    target = frame.lapsed == "yes" if family == "logistic" else frame[TARGETS[family]]
    errors = {"cov_type": "HC0"} if "--weight" in flags else {}
    if "--group" in flags:
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": frame.agent, "use_correction": False}}
    rows, offset = np.repeat(np.arange(len(frame)), count.astype(int)), frame.before * ("--offset" in flags)
    glm = sm.GLM(
        (target / years).iloc[rows],
        design[rows],
        FAMILIES[family],
        offset=offset.iloc[rows],
        var_weights=(weight * years)[rows],
    ).fit(tol=1e-14, scale="X2" if family == "poisson" else None, **errors)
    dispersion = glm.pearson_chi2 / glm.df_resid if family == "poisson" else None
    assert model["fit"].get("dispersion") == (dispersion and pytest.approx(dispersion, rel=1e-6))
    weight = weight * count
    sizes = weight * years
    centred, against = np.zeros((2, 9, 7))
    for at, own in enumerate(blocks):
        place = np.s_[3 * at : 3 * at + 3, 1 + 2 * at : 3 + 2 * at]
        centred[place] = (np.eye(3) - weight @ own / weight.sum())[:, 1:]
        against[place] = (np.eye(3) - np.eye(3)[(sizes @ own).argmax()])[:, 1:]
    assert saved(model, "effects", "effect") == pytest.approx(centred @ glm.params, abs=1e-7)
    for contrasts, suffix in ((centred, ""), (against, "_against_largest")):
        errors = np.sqrt(np.diag(contrasts @ glm.cov_params().to_numpy() @ contrasts.T))
        found = saved(model, f"standard_errors{suffix}", f"standard_error{suffix}")
        assert found == pytest.approx(errors, rel=1e-6)
    assert (predict(binarsity, frame).prediction.to_numpy() / years)[rows] == pytest.approx(glm.mu, rel=1e-7)
    assert model["format_version"] == 1 + ("--offset" in flags)


def test_a_refit_keeps_the_models_bins_and_settings_and_says_where_its_errors_come_from(binarsity):
    frame = policies()[["age", "region", "years", "claims"]]
    first, _ = fit(binarsity, frame, "claims", "--family", "poisson", "--exposure", "years", "--max-steps", 3)
    Path("model.json").rename("first.json")
    model, outcome = fit(binarsity, NEW, "claims", "--bins-from", "first.json")
    assert (model["family"], model["exposure"]["name"]) == ("poisson", "years")
    assert term(model, "age")["cuts"] == term(first, "age")["cuts"]
    groups = [sorted(own["levels"] for own in term(one, "region")["groups"]) for one in (first, model)]
    assert groups[0] == groups[1] and model["fit"]["binarsity"] == first["fit"]["binarsity"]
    assert "from the Poisson variance times the dispersion" in outcome.err and "(100.0%)" in outcome.err


def test_a_model_with_an_edited_cut_asks_to_be_refitted(binarsity):
    model, _ = fit(binarsity, NEW[["age", "lapsed"]], "lapsed", "--lambda", 0.05)
    term(model, "age")["cuts"].append(99)
    Path("edited.json").write_text(json.dumps(model))
    assert "fit --bins-from" in binarsity("explain", "edited.json", status=2).err


def test_a_bin_of_one_class_gets_a_finite_effect_and_a_warning(binarsity):
    write_bins()
    frame = NEW.assign(lapsed=NEW.lapsed.where(NEW.age < 55.5, "no"))
    model, outcome = fit(binarsity, frame, "lapsed", "--bins-from", "bins.json", "-q")
    assert -8 < term(model, "age")["effects"][2] < -2 and term(model, "age")["standard_errors"][2] < 2.5
    assert outcome.err.count("warning") == 1 and "one class only, or no events, in age >= 55.5" in outcome.err


def test_empty_new_and_redundant_bins_are_each_named(binarsity):
    write_bins(cuts=(30, 200))
    region = NEW.region.replace("west", "abroad").where(NEW.income.notna())
    model, outcome = fit(binarsity, NEW.assign(region=region), "lapsed", "--bins-from", "bins.json", "-q")
    for said in ('"age" loses its cut at 200', 'one new bin: "abroad"', 'no row falls in region = "west"'):
        assert said in outcome.err
    assert "others determine region is missing" in outcome.err and model["fit"]["converged"]
    west = next(own for own in term(model, "region")["groups"] if own["levels"] == ["west"])
    assert west == {"levels": ["west"], "effect": 0, "rows": [0]}


@pytest.mark.parametrize(
    ("more", "flags", "message"),
    [
        ({"cuts": (50, 30)}, [], "must increase"),
        ({"terms": [{"kind": "rules"}]}, [], "damaged"),
        ({"cuts": range(4000)}, ["--weight", "absent"], "past the limit of 4,000"),
        ({"terms": []}, [], "no bins"),
        ({}, ["--max-steps", 5], "--max-steps does not go with --bins-from"),
        ({}, ["--lambda", 0.1], "--lambda does not go with --bins-from"),
    ],
)
def test_what_cannot_be_refitted_is_refused(binarsity, more, flags, message):
    write_bins(**more)
    assert message in fit(binarsity, NEW, "lapsed", "--bins-from", "bins.json", *flags, status=2)[1].err


def test_an_offset_that_explains_a_column_leaves_it_nothing(binarsity):
    frame = pd.DataFrame({"age": NEW.age, "old": 3.0 * (NEW.age < 40) - 1})
    frame["y"] = np.random.default_rng(0).random(600) < 1 / (1 + np.exp(-frame.old - 0.5))
    model, _ = fit(binarsity, frame, "y", "--offset", "old", "--lambda", 0.05)
    glm = sm.GLM(frame.y * 1.0, np.ones(600), FAMILIES["logistic"], offset=frame.old).fit()
    assert not model["terms"] and model["intercept"] == pytest.approx(glm.params.iloc[0], abs=1e-8)
    assert (
        "cannot be log odds" in fit(binarsity, frame.assign(old=640), "y", "--offset", "old", status=2)[1].err
    )


@pytest.mark.parametrize("value", ["north", None])
def test_a_given_column_that_does_not_vary_is_lost_with_a_warning(binarsity, value):
    write_bins()
    model, outcome = fit(binarsity, NEW.assign(region=value), "lapsed", "--bins-from", "bins.json", "-q")
    assert [own["column"]["name"] for own in model["terms"]] == ["age", "income"]
    assert 'warning: these rows cannot show an effect of "region"' in outcome.err


def test_the_intervals_of_a_poisson_refit_cover_on_overdispersed_counts(binarsity):
    """Negative binomial counts with three times the Poisson variance, whose errors would cover 74%."""
    random, n_levels = np.random.default_rng(0), 400
    truth = random.normal(0, 0.3, n_levels)
    truth -= truth.mean()
    codes, years = np.arange(50 * n_levels) % n_levels, random.uniform(0.5, 1, 50 * n_levels)
    claims = random.negative_binomial(4 * years * np.exp(truth[codes]) / 2, 1 / 3)
    groups = [{"levels": [f"z{code}"]} for code in range(n_levels)]
    zone = {"kind": "levels", "column": {"name": "zone", "kind": "text"}, "groups": groups}
    write_bins("poisson", "claims", terms=[zone])
    frame = pd.DataFrame({"zone": [f"z{code}" for code in codes], "years": years, "claims": claims})
    model, outcome = fit(binarsity, frame, "claims", "--bins-from", "bins.json", "--exposure", "years")
    covers = [
        abs(group["effect"] - truth[int(group["levels"][0][1:])]) < 1.96 * group["standard_error"]
        for group in term(model, "zone")["groups"]
    ]
    assert 0.92 <= np.mean(covers) <= 0.98
    assert model["fit"]["dispersion"] == pytest.approx(3, rel=0.05)
    for text in (outcome.err, binarsity("explain", "model.json", "--format", "html").out):
        assert f"{model['fit']['dispersion']:.4g} (variance over mean" in text
