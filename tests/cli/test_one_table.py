"""One generated table gives one model and one set of predictions, from every source that can hold it."""

import warnings

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import binarsity_cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORDS = ["north", "Köln", "a, b", "it's", "NA", "1.234", "PC 17", "50%", "two  spaces"]


def generated(seed):
    """Each column has gaps, and values that would be misread if they were spelt and guessed again."""
    random = np.random.default_rng(seed)
    n_rows = int(random.integers(80, 160))
    days = pd.Timestamp("1995-01-01") + pd.to_timedelta(random.integers(0, 9000, n_rows), "D")
    frame = pd.DataFrame(
        {
            "ratio": random.integers(1001, 9999, n_rows) / 1000,
            "amount": (random.normal(size=n_rows) * 10.0 ** random.integers(-3, 7)).round(6),
            "visits": random.poisson(3, n_rows).astype(float),
            "word": random.choice(random.choice(WORDS, 4, replace=False), n_rows),
            "zip": random.choice(["02134", "00501", "10001"], n_rows),
            "opened": days,
            "seen": days[::-1] + pd.to_timedelta(random.integers(1, 86_400, n_rows), "s"),
        }
    )
    frame.loc[::2, "word"] = "south"
    ranks = frame.rank(pct=True)
    signal = (ranks > 0.5).to_numpy() @ random.uniform(1, 2, frame.shape[1]) + random.normal(0, 0.3, n_rows)
    frame = frame.mask(random.random(frame.shape) < 0.05)
    labels = np.where(signal > np.median(signal), "yes", "no")
    return frame.assign(y=labels if seed % 2 else signal.round(3))


def write_arff(frame, path):
    def declared(column):
        if column.dtype.kind == "M":
            return 'date "yy-dd-MM HH:mm:ss"', column.dt.strftime('"%y-%d-%m %H:%M:%S"')
        if column.dtype.kind == "f":
            return "numeric", column.map(str, na_action="ignore")
        return "string", column.map('"{}"'.format, na_action="ignore")

    columns = {name: declared(column) for name, column in frame.items()}
    header = "".join(f"@attribute {name} {kind}\n" for name, (kind, _) in columns.items())
    rows = zip(*(cells.fillna("?") for _, cells in columns.values()), strict=True)
    path.write_text(f"@relation r\n{header}@data\n" + "\n".join(map(",".join, rows)), encoding="utf-8")


def labelled(write):
    """Stores the words as codes with value labels."""

    def save(frame, path):
        codes, words = frame["word"].factorize()
        coded = frame.assign(word=np.where(codes < 0, np.nan, codes + 1), zip=frame["zip"].fillna(""))
        write(coded, path, variable_value_labels={"word": dict(enumerate(words, 1))})

    return save


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.arff": write_arff,
    "a.sav": labelled(pyreadstat.write_sav),
    "a.dta": labelled(pyreadstat.write_dta),
}


def sources_of(frame, folder):
    for name, write in WRITERS.items():
        write(frame, folder / name)
    return [frame, *(folder / name for name in WRITERS)]


def substance(model):
    """The model without the record of how each column was spelt."""
    saved = model.to_dict()
    terms = [term | {"column": (term["column"]["name"], term["column"]["kind"])} for term in saved["terms"]]
    return saved["family"], saved.get("positive"), saved["intercept"], terms


@pytest.mark.parametrize("seed", range(4))
def test_every_source_gives_the_same_model_and_predictions(tmp_path, seed):
    frame = generated(seed)
    sources = sources_of(frame, tmp_path)
    first, *others = (binarsity_cli.fit(source, "y", strength=0.003, bins=8) for source in sources)
    assert len(first.columns) >= 5
    expected = first.predict(frame)
    for model in others:
        assert substance(model) == substance(first)
    for model in (first, others[0], others[-1]):
        for source in sources:
            np.testing.assert_array_equal(model.predict(source), expected)


def test_every_source_gives_the_same_rows_and_warnings(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"word": ["a", "b"] * 20, "zip": "x", "y": random.integers(100, 999, 40).astype(float)}
    )
    frame["price"] = [f"{'$€'[row % 2]}{row}" for row in range(40)]
    frame.loc[40] = ["Total", "x", frame["y"].sum(), None]
    frame["price"] = frame["price"].fillna("")
    for source in sources_of(frame, tmp_path):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = binarsity_cli.fit(source, "y", strength=0.1)
        said = " ".join(str(warning.message) for warning in caught)
        assert model.to_dict()["fit"]["rows"] == 40
        assert 'it sums "y". The total is skipped' in said
        is_declared_text = str(source).endswith(".arff")
        assert ("mixes units" in said) != is_declared_text
