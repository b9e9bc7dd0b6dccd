"""The first pass's sample of whole rows, in which equal rows can be found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from binarsity_cli.base.arrays import Indices, Keys, Mask
from binarsity_cli.base.hashing import combined_keys
from binarsity_cli.model.binning.profiles import OrderedProfile, Profiles
from binarsity_cli.model.outcomes import Outcomes, Roles
from binarsity_cli.tables.keys import value_keys
from binarsity_cli.tables.shards import RawShard


def row_keys(raw: RawShard, names: Sequence[str]) -> Keys:
    """Equal for rows that are equal in these columns."""
    return combined_keys(value_keys(raw.column(name)) for name in names)


@dataclass
class SampledRows:
    """What the columns' profiles leave out of their sample. Each list has an array for every shard."""

    keys: dict[str, list[Keys]]
    """Of the text features and the group."""
    outcomes: list[Keys]

    @classmethod
    def of(cls, raw: RawShard, roles: Roles, outcomes: Outcomes, rows: Mask) -> "SampledRows":
        keyed = [spec for spec in roles.features if spec.kind == "text"] + [roles.group] * bool(roles.group)
        targets = [values for values in (outcomes.target, outcomes.time) if values is not None]
        return cls(
            {spec.name: [value_keys(raw.column(spec.name)[rows])] for spec in keyed if spec},
            [combined_keys(value_keys(values[rows]) for values in targets)],
        )

    def add(self, other: "SampledRows") -> None:
        for name, keys in self.keys.items():
            keys += other.keys[name]
        self.outcomes += other.outcomes


class Sample:
    """All usable rows of an ordinary table, and a random part of a large one."""

    def __init__(self, profiles: Profiles, rows: SampledRows) -> None:
        self._keys = rows.keys
        self._numbers: Mapping[str, list[np.ndarray]] = {
            name: profile.samples
            for name, profile in profiles.columns.items()
            if isinstance(profile, OrderedProfile)
        }
        self.outcomes = np.concatenate(rows.outcomes)
        self.weights = np.concatenate(profiles.sample_weights) if profiles.sample_weights else None
        self.size = len(self.outcomes)
        self.table_rows = profiles.n_rows
        self.fraction = max(self.size, 1) / max(profiles.n_rows, 1)

    def numbers(self, name: str) -> np.ndarray:
        parts = self._numbers[name]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def keys(self, name: str, rows: Indices | slice = slice(None)) -> Keys:
        if name in self._keys:
            return np.concatenate(self._keys[name])[rows]
        return value_keys(self.numbers(name)[rows])

    def row_keys(self, names: Sequence[str], rows: Indices | slice = slice(None)) -> Keys:
        return combined_keys(self.keys(name, rows) for name in names)

    def mean_group_size(self, keys: Keys, among: int) -> float:
        """The rows of the table that have a row's key, itself included, from `among` sampled rows."""
        sizes = np.unique(keys, return_counts=True)[1].astype(np.float64)
        return 1 + float(sizes @ (sizes - 1)) * self.table_rows / max(among, 1) ** 2
