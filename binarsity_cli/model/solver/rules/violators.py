"""What the scans collect: the unlisted rules that most violate their optimality condition."""

import heapq
from collections.abc import Iterable

from binarsity_cli.model.solver.rules.clauses import Clauses


class Violators:
    """Thousands may pass the threshold, and few can join. So a scan builds only those above `bar`."""

    def __init__(self, threshold: float, most: int, listed: Iterable[Clauses] = ()) -> None:
        self.threshold, self._most = threshold, most
        self._seen = set(listed)
        self._heap: list[tuple[float, int, Clauses]] = []

    @property
    def bar(self) -> float:
        """The entry lambda that a further rule must exceed."""
        return self._heap[0][0] if len(self._heap) == self._most else self.threshold

    def offer(self, rule: Clauses, entry_lambda: float) -> None:
        if entry_lambda > self.bar and rule not in self._seen:
            self._seen.add(rule)
            push = heapq.heappushpop if len(self._heap) == self._most else heapq.heappush
            push(self._heap, (entry_lambda, -len(self._seen), rule))

    def best(self) -> list[Clauses]:
        """By decreasing entry lambda. Of equal ones, the first that was offered leads."""
        return [rule for *_, rule in sorted(self._heap, reverse=True)]
