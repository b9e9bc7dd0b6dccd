"""What `evaluate` adds for a validator, and `drift`, against pandas and scipy."""

import hashlib
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from binarsity_cli.model.families import measures
from tests.policies import FEATURES, fit, policies, predict, term

TRAIN = policies()
NEW = policies(500, seed=2).assign(
    day=lambda own: pd.Timestamp("2025-01-01") + pd.to_timedelta(own.index % 59, "D")
)
HOSTILE = "<script>alert(1)</script>"


def report(binarsity, frame, command, *flags, status=0):
    frame.to_csv("new.csv", index=False)
    return json.loads(binarsity(command, "model.json", "new.csv", "--json", *flags, status=status).out)


@pytest.fixture
def model(binarsity):
    return fit(
        binarsity,
        TRAIN[[*FEATURES, "lapsed"]],
        "lapsed",
        *["--lambda", "0.02", "--bins", "12", "--shape", "steps"],
    )[0]


def test_ks_calibration_and_each_bins_totals_equal_scipys_and_pandas(binarsity, model):
    scored = NEW.assign(p=predict(binarsity, NEW).prediction, y=NEW.lapsed == "yes")
    found = report(binarsity, NEW, "evaluate")
    assert found["measures"]["ks"] == pytest.approx(
        stats.ks_2samp(scored.p[scored.y], scored.p[~scored.y])[0]
    )
    evened = scored.assign(y=scored.groupby("p").y.transform("mean")).sort_values("p")
    tenths = evened.groupby(np.arange(500) // 50).agg(
        rows=("p", "size"), observed=("y", "mean"), predicted=("p", "mean")
    )
    assert pd.DataFrame(found["calibration"]).drop(columns="interval").to_numpy() == pytest.approx(
        tenths.to_numpy()
    )
    assert [own["lift"] for own in found["lift"]] == pytest.approx(list(tenths.observed / scored.y.mean()))
    bins = scored.groupby(np.digitize(NEW.age, term(model, "age")["cuts"])).agg(
        {"age": "size", "y": "mean", "p": "mean"}
    )
    (age,) = (own["bins"] for own in found["columns"] if own["column"] == "age")
    assert pd.DataFrame(age).drop(columns=["bin", "interval"]).to_numpy() == pytest.approx(bins.to_numpy())


def numbers(document):
    if isinstance(document, dict | list):
        items = document.values() if isinstance(document, dict) else document
        return [number for item in items for number in numbers(item)]
    return [document] if isinstance(document, float | int) else []


@pytest.mark.parametrize("flags", ["lapsed --offset noise", "paid --family tweedie --exposure years"])
def test_a_table_measured_in_parts_gives_the_same_report(binarsity, monkeypatch, flags):
    target, *more = flags.split()
    columns = [*FEATURES, "years", "weight", target]
    fit(binarsity, TRAIN[columns], target, "--weight", "weight", "--lambda", 0.05, *more)
    whole = report(binarsity, NEW, "evaluate", "--by", "region")
    monkeypatch.setattr(measures, "PART_ROWS", 37)
    monkeypatch.setattr(measures, "_COPIED_ROWS", 120)
    assert numbers(report(binarsity, NEW, "evaluate", "--by", "region")) == pytest.approx(
        numbers(whole), abs=1e-9
    )


def test_each_month_is_measured_as_if_it_stood_alone(binarsity, model):
    groups = report(binarsity, NEW, "evaluate", "--by", "day")["groups"]
    assert [group["value"] for group in groups] == ["2025-01", "2025-02"]
    alone = report(binarsity, NEW[NEW.day.dt.month == 2], "evaluate")
    assert (groups[1]["rows"], groups[1]["measures"]) == (alone["rows"], pytest.approx(alone["measures"]))


def test_the_interval_on_a_difference_agrees_with_delongs_and_the_paired_test(binarsity, model):
    y, ours = (NEW.lapsed == "yes").to_numpy(), predict(binarsity, NEW).prediction.to_numpy()
    theirs = (0.8 - NEW.age / 150).to_numpy()
    found = report(binarsity, NEW.assign(old=theirs), "evaluate", "--against", "old")["against"][
        "differences"
    ]
    wins = [np.sign(own[y, None] - own[~y]) / 2 for own in (ours, theirs)]
    gap, losses = wins[0] - wins[1], np.log(np.abs(1 - y - theirs) / np.abs(1 - y - ours))
    delong = np.sqrt(sum(stats.sem(gap.mean(axis=axis)) ** 2 for axis in (0, 1)))
    for name, value, error in (("auc", gap.mean(), delong), ("log_loss", losses.mean(), stats.sem(losses))):
        assert found[name]["value"] == pytest.approx(value)
        assert np.abs(found[name]["interval"] - value).min() == pytest.approx(1.96 * error, rel=0.02)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--against", "income"], 'column "income": the prediction is missing'),
        (["--against", "absent"], "absent"),
        (["--by", "n", "--categorical", "n"], "1,000"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(binarsity, model, flags, message):
    pd.concat([NEW] * 3).assign(n=np.random.default_rng(0).random(1500)).to_csv("new.csv", index=False)
    assert message in binarsity("evaluate", "model.json", "new.csv", "-o", "r.html", *flags, status=2).err
    assert not Path("r.html").exists()


def psi(before, after):
    shares = (
        pd.concat([own.value_counts(normalize=True) for own in map(pd.Series, (before, after))], axis=1)
        .to_numpy()
        .T
    )
    return stats.entropy(*shares) + stats.entropy(*shares[::-1])


def test_psi_is_jeffreys_divergence_over_the_models_bins(binarsity, model):
    later = NEW[[*FEATURES, "day"]].assign(income=NEW.income * np.where(NEW.day.dt.month == 2, 1.15, 1))
    found = report(binarsity, later, "drift", "--by", "day")
    cuts, groups = term(model, "income")["cuts"], term(model, "region")["groups"]
    group_of = {level: at for at, group in enumerate(groups) for level in group["levels"]}
    binned = {
        "income": lambda own: np.where(own.income.isna(), -1, np.digitize(own.income, cuts)),
        "region": lambda own: own.region.map(group_of),
    }
    for part, rows in ((found, later), (found["groups"][1], later[later.day.dt.month == 2])):
        values = {own["column"]: own["psi"] for own in part["columns"]}
        assert [values[name] for name in binned] == pytest.approx(
            [psi(of(TRAIN), of(rows)) for of in binned.values()]
        )
    edges = 1 / (1 + np.exp(-np.array(model["scores"]["cuts"])))
    tenths = [np.digitize(predict(binarsity, own).prediction, edges) for own in (TRAIN, later)]
    assert found["score"]["psi"] == pytest.approx(psi(*tenths)) and len(edges) > 6


@pytest.mark.parametrize("flags", [[], ["--weight", "weight"], ["--depth", 2]])
def test_the_training_rows_have_not_drifted(binarsity, flags):
    frame = TRAIN[[*FEATURES, "weight"]].assign(
        y=TRAIN.cost + 2 * (TRAIN.age > 50) * (TRAIN.region == "east")
    )
    fit(binarsity, frame, "y", "--lambda", 0.03, *flags)
    found = report(binarsity, frame, "drift", "--fail-above", 1e-12)
    assert len(found["columns"]) >= 3 and all(len(own["bins"]) > 1 for own in found["columns"])


def test_unseen_levels_fail_the_check_and_the_report_is_still_written(binarsity, model):
    found = report(binarsity, NEW.replace("west", "abroad"), "drift", "--fail-above", 0.25, status=1)
    (region,) = (own for own in found["columns"] if own["psi"] > 0.25 and own["column"] == "region")
    assert region["bins"][-1] == {
        "bin": "region is any other level",
        "expected": 0,
        "actual": (NEW.region == "west").mean(),
    }


def test_a_released_model_has_a_psi_for_its_columns_alone(binarsity, model):
    del model["scores"]
    Path("model.json").write_text(json.dumps(model))
    found = report(binarsity, NEW, "drift")
    assert found["score"] is None and found["columns"]


@pytest.mark.parametrize("command", ["evaluate", "drift"])
def test_a_page_stands_alone_and_keeps_text_as_text(binarsity, command):
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag != "script" and not {"src", "href"} & dict(attributes).keys()

    frame = TRAIN[["age", "region", "lapsed"]].replace("south", HOSTILE).rename(columns={"age": HOSTILE})
    fit(binarsity, frame, "lapsed", "--lambda", 0.02)
    binarsity(command, "model.json", "train.csv", "--by", "region", "-o", "r.html")
    page = Path("r.html").read_text()
    Page().feed(page)
    assert hashlib.sha256(Path("train.csv").read_bytes()).hexdigest() in page and "&lt;script&gt;" in page


def test_drift_calls_a_shift_large_only_if_chance_cannot_explain_it(binarsity, model):
    feeds = NEW.assign(feed=np.where(NEW.index < 12, "few", np.where(NEW.index < 400, "many", "moved")))
    feeds.assign(age=feeds.age.where(feeds.feed != "moved", 20)).to_csv("feeds.csv", index=False)
    lines = binarsity("drift", "model.json", "feeds.csv", "--by", "feed").out.splitlines()[-3:]
    assert [line.split()[-1] for line in lines] == ["unclear", "small", "large"]
    assert float(lines[0].split()[2]) > 0.25


@pytest.mark.parametrize("command", ["evaluate", "drift"])
def test_a_report_named_as_a_workbook_is_refused(binarsity, model, command):
    NEW.to_csv("new.csv", index=False)
    assert "plain text" in binarsity(command, "model.json", "new.csv", "-o", "r.xlsx", status=2).err
    assert not binarsity(command, "model.json", "new.csv", "-o", "r.txt", "-q").err
