from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.policies import FEATURES, policies, table


def test_the_slides_example(binarsity):
    Path("x.csv").write_text("x\n0.5\n9\n3\n-2\n4\n11\n")
    assert binarsity("binarize", "x.csv", "--bins", 3, "--format", "codes").out == "x\n0\n2\n1\n0\n1\n2\n"
    one_hot = table(binarsity("binarize", "x.csv", "--bins", 3))
    assert list(one_hot) == ["x=(-inf,2)", "x=[2,7)", "x=[7,inf)"]
    assert np.array_equal(one_hot, np.eye(3)[[0, 2, 1, 0, 1, 2]])


def test_saved_bins_apply_to_another_file(binarsity):
    Path("a.csv").write_text("id,x,c\n01,1,a\n02,2,b\n03,,missing\n04,3,\n")
    Path("b.csv").write_text("c,x,id\nb,-50,007\nnew,50,008\n,,009\n")
    first = table(binarsity("binarize", "a.csv", "--save-bins", "bins.json", "--exclude", "id"))
    assert list(first)[3:] == ["x=missing", "c=a", "c=b", "c=missing", "c=(missing)"]
    second = binarsity("binarize", "b.csv", "--use-bins", "bins.json", "--format", "codes", "--keep", "id")
    assert second.out == "id,x,c\n007,0,1\n008,2,-1\n009,3,3\n"
    assert '1 with an unseen level in "c"' in second.err
    assert table(binarsity("binarize", "b.csv", "--use-bins", "bins.json")).sum(axis=1).tolist() == [2, 1, 2]


def test_cuts_survive_saving_between_adjacent_floats_and_near_the_largest(binarsity):
    values = [
        -1.7e308,
        5e-324,
        1.0,
        np.nextafter(1, 2),
        1e308,
        np.nextafter(1e308, np.inf),
        np.finfo(float).max,
    ]
    pd.DataFrame({"x": values}).to_parquet("x.parquet")
    for flag in ("--save-bins", "--use-bins"):
        outcome = binarsity("binarize", "x.parquet", "--format", "codes", flag, "bins.json")
        assert table(outcome)["x"].tolist() == list(range(7))


def test_bins_of_a_float32_column_hold_for_its_text_copy(binarsity):
    frame = pd.DataFrame({"x": np.array([0.69, 0.7, 0.71], np.float32)})
    frame.to_parquet("x.parquet")
    frame.to_csv("x.csv", index=False)
    stored = binarsity("binarize", "x.parquet", "--save-bins", "bins.json").out
    assert stored == binarsity("binarize", "x.csv", "--use-bins", "bins.json").out
    assert stored.endswith('"x=[0.7,0.71)","x=[0.71,inf)"\n1,0,0\n0,1,0\n0,0,1\n')


def test_an_identifier_is_left_out(binarsity):
    policies(50)[FEATURES].assign(key=[f"k{row}" for row in range(50)]).to_csv("t.csv", index=False)
    outcome = binarsity("binarize", "t.csv", "--format", "codes")
    assert list(table(outcome)) == FEATURES
    assert '"key" as an identifier' in outcome.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--bins", 1], "--bins"),
        (["--bins", 10**9], "4,096"),
        (["--use-bins", "b.json", "--save-bins", "c.json"], "--save-bins does not go with --use-bins"),
        (["--use-bins", "b.json", "--bins", 3], "--bins does not go with --use-bins"),
        (["--use-bins", "t.csv"], "not a bins file"),
        (["--exclude", "x", "--save-bins", "b.json"], "no column is left"),
    ],
)
def test_refusals_leave_no_output(binarsity, flags, message):
    Path("t.csv").write_text("x\n1\n2\n")
    assert message in binarsity("binarize", "t.csv", "-o", "out.csv", *flags, status=2).err
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
