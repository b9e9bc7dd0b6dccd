import pytest
from hypothesis import given
from hypothesis import strategies as st

from binarsity_cli.output.versioned import checked, plain
from binarsity_cli.tables.columns import ColumnSpec


def test_a_spec_saves_only_what_is_not_default():
    assert plain(ColumnSpec("x", "number")) == {"name": "x", "kind": "number"}
    spec = ColumnSpec("x", "date", True, ",", True, "points", "mdy", ("-",), True)
    assert checked(plain(spec), ColumnSpec) == spec


@pytest.mark.parametrize(
    "change", [{"kind": "blob"}, {"name": 3}, {"decimal": ";"}, {"missing": "NA"}, {"float32": "no"}]
)
def test_a_malformed_spec_is_rejected(change):
    with pytest.raises((TypeError, ValueError)):
        checked({"name": "x", "kind": "number"} | change, ColumnSpec)


@pytest.mark.parametrize(
    ("kind", "value", "shown"),
    [
        ("number", 42500.0, "42500"),
        ("number", -0.0, "0"),
        ("date", 19783.0, "2024-03-01"),
        ("date", 19783.5, "2024-03-01 12:00:00"),
        ("date", 1e300, "1e+300"),
        ("datetime", 1709296200.0, "2024-03-01 12:30:00"),
        ("time", 34200.5, "09:30:00.5"),
    ],
)
def test_a_cut_is_shown_as_people_read_it(kind, value, shown):
    assert ColumnSpec("x", kind).show(value) == shown


@given(st.floats(allow_nan=False))
def test_a_shown_number_is_exact(value):
    assert float(ColumnSpec("x", "number").show(value)) == value
