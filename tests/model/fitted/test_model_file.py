"""tests/saved holds files of every released format version, with what they gave. Never regenerate them."""

import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.base.errors import InputError
from binarsity_cli.model.fitted.model_file import load_model, model_bytes
from binarsity_cli.output.versioned import FileKind
from tests.policies import table

SAVED = Path(__file__).parents[2] / "saved"
MODELS = [
    "logistic-v1",
    "tweedie-v1",
    "rules-v2",
    "offset-v2",
    "cox-v2",
    "multinomial-v2",
    "ramps-v3",
    "combined-v3",
]
DOCUMENT = json.loads((SAVED / "tweedie-v1.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_gives_its_recorded_predictions(binarsity, name):
    flags = ["--horizon", 2] * name.startswith("cox")
    scored = table(binarsity("predict", SAVED / f"{name}.json", SAVED / "rows.csv", *flags))
    pd.testing.assert_frame_equal(scored, pd.read_csv(SAVED / f"{name}.csv"), rtol=1e-12, atol=0)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_opens_whole(name):
    path = SAVED / f"{name}.json"
    before, after = json.loads(path.read_text()), json.loads(model_bytes(load_model(path)))
    assert after | {"written_by": before["written_by"]} == before


def test_released_bins_give_their_recorded_codes(binarsity):
    outcome = binarsity(
        "binarize", SAVED / "rows.csv", "--use-bins", SAVED / "bins-v1.json", "--format", "codes"
    )
    assert outcome.out == (SAVED / "bins-v1.csv").read_text()


def with_first_term(**changes):
    return json.dumps(DOCUMENT | {"terms": [DOCUMENT["terms"][0] | changes]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a model file"),
        ("[1]", "not a model file"),
        ((SAVED / "bins-v1.json").read_text(), "not a model file"),
        (json.dumps(DOCUMENT)[:500], "not valid JSON"),
        (json.dumps(DOCUMENT | {"format_version": 4}), "newer"),
        (json.dumps(DOCUMENT | {"intercept": float("nan")}), "must be finite"),
        (with_first_term(kind="pair"), "'pair' is unknown"),
        (with_first_term(effects=[1.0]), "effects of"),
        (with_first_term(cuts=DOCUMENT["terms"][0]["cuts"][::-1]), "must increase"),
    ],
    ids=range(9),
)
def test_a_broken_or_newer_model_is_refused(binarsity, text, message):
    Path("model.json").write_text(text)
    outcome = binarsity("predict", "model.json", SAVED / "rows.csv", status=2)
    assert (outcome.out, message in outcome.err) == ("", True)


@given(st.randoms(), st.sampled_from([None, "x", -1, [], {}, [[]], 1e999]))
def test_any_damaged_value_is_refused_or_harmless(tmp_path, random, junk):
    document = holder = json.loads(json.dumps(DOCUMENT))
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and random.random() < 0.8):
            break
        holder = holder[key]
    holder[key] = junk
    (tmp_path / "model.json").write_text(json.dumps(document))
    try:
        model = load_model(tmp_path / "model.json")
    except InputError as error:
        assert "model.json" in str(error)
    else:
        assert json.loads(model_bytes(model))["family"] == "tweedie"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_other_encodings_unknown_keys_and_lone_surrogates_open(tmp_path, encoding):
    column = {"name": "\ud800", "kind": "number", "float32": 1, "\udc00": float("nan")}
    (tmp_path / "model.json").write_text(with_first_term(column=column, note=[1e999]), encoding)
    (term,) = json.loads(model_bytes(load_model(tmp_path / "model.json")))["terms"]
    assert term == DOCUMENT["terms"][0] | {"column": {"name": "\ud800", "kind": "number", "float32": True}}


def test_damage_is_reported_with_its_place(tmp_path):
    (tmp_path / "model.json").write_text(with_first_term(cuts=[29, "37"]))
    with pytest.raises(InputError, match=r"damaged: expected `float`, got `str`, at terms\[0\].cuts\[1\]\."):
        load_model(tmp_path / "model.json")


def test_a_file_goes_through_the_upgrades_after_its_own_version(tmp_path):
    upgrades = [lambda old, n=n: old | {"passed": [*old["passed"], n]} for n in (2, 3)]
    kind, path = FileKind("test", "test", upgrades), tmp_path / "file.json"
    for version, passed in ((1, [2, 3]), (2, [3]), (3, [])):
        path.write_bytes(kind.dumps({"passed": []}, version))
        assert kind.load(path, dict, dict)["passed"] == passed


def test_a_file_past_the_limit_is_refused(tmp_path):
    with open(path := tmp_path / "model.json", "wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="json: the file is past the limit") as caught:
        load_model(path)
    assert "not valid" not in str(caught.value)


def test_a_large_json_of_another_kind_is_refused_in_little_memory(tmp_path):
    (path := tmp_path / "rows.json").write_text('{"rows": [' + "{}, " * 2_000_000 + "{}]}")
    tracemalloc.start()
    with pytest.raises(InputError, match="not a model file"):
        load_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * path.stat().st_size


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32-be"])
def test_a_large_model_opens_wherever_its_format_is_named(tmp_path, encoding):
    released = Path(__file__).parents[2] / "saved" / "logistic-v1.json"
    document = {"remarks": "x" * 2_000_000} | json.loads(released.read_bytes())
    (path := tmp_path / "model.json").write_text(json.dumps(document), encoding)
    assert model_bytes(load_model(path)) == model_bytes(load_model(released))
