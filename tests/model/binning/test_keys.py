import numpy as np
import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.model.binning.binarizing import learn_bins
from binarsity_cli.model.binning.keys import Distinct, name_says_key
from binarsity_cli.tables.table import memory_table

KEYS = "id|ID|Id|IDpol|SK_ID_CURR|PassengerId|customerid|Policy Number|loan_nr|row|index|No.|#|user_key|pid"
MEASUREMENTS = "paid|lipid|bid|cell_number|number_of_sales|price_index|income|width|keystrokes|IDLE|x0"


def test_names_of_keys_are_told_from_names_of_measurements():
    assert [name for name in f"{KEYS}|{MEASUREMENTS}".split("|") if name_says_key(name)] == KEYS.split("|")


@pytest.mark.parametrize("count", [100, 50_000])
def test_distinct_values_are_counted_alike_however_they_are_split(count):
    values = np.random.default_rng(0).permutation(np.tile(np.arange(count, dtype=float), 2))
    merged = Distinct.of_numbers(values[:77]) | Distinct.of_numbers(values[77:])
    assert merged.count == Distinct.of_numbers(np.sort(values)).count == pytest.approx(count, rel=0.05)


def test_too_many_levels_are_refused_in_any_row_order():
    cycle = np.char.add("L", (np.arange(130_000) % 60_001).astype(str))
    for levels in (cycle, np.sort(cycle)):
        with pytest.raises(InputError, match="more than 60,000 levels"):
            learn_bins(memory_table({"town": levels}), ["town"], 10, 0, print)
