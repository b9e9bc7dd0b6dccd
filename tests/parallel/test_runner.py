from functools import partial
from operator import neg

import numpy as np
import pytest

from binarsity_cli.base.notices import ignore
from binarsity_cli.parallel import sharding
from binarsity_cli.parallel.choice import runner_for
from binarsity_cli.parallel.cluster import connect

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(params=["one thread", "threads", "workers"])
def runner(request):
    address = request.getfixturevalue("cluster").scheduler_address if request.param == "workers" else None
    with connect(address, 1) as client, runner_for(3 if request.param == "threads" else 1, client) as running:
        yield running


@pytest.mark.parametrize(("length", "per_task"), [(0, 1), (1, 32), (23, 1), (100, 7)])
def test_map_keeps_the_order(runner, length, per_task):
    assert list(runner.map(neg, list(range(length)), per_task)) == [-item for item in range(length)]


def test_work_may_carry_a_large_array(runner):
    assert list(runner.map(partial(np.take, np.arange(10**6)), [5, 3, 999_999])) == [5, 3, 999_999]


def test_held_values_come_in_the_same_groups_wherever_they_are(runner, monkeypatch):
    monkeypatch.setattr(sharding, "MOST_GROUPS", 3)
    held = runner.hold(neg, list(range(7)), ignore)
    assert list(held.map_groups(list, runner.each)) == [[0, -1], [-2, -3], [-4, -5, -6]]
