"""The draws of `select-columns`, plain and boosted, beside the published medians."""

import sys
from pathlib import Path

import numpy as np

from binarsity_cli.output.documents import json_text
from binarsity_cli.output.figures import figure
from experiments import published
from experiments.records import Document, read_json

_SIMULATIONS = 100_000
_PRINTED_ROUNDING = 1e-6
VARIANTS = {"plain": (1, published.DRAWS), "boosted": (published.DRAWS, published.BOOSTED_ENTRIES)}
"""The draws behind one entry, and the entries behind a published median."""


def best_of_each(ratios: np.ndarray, group: int) -> np.ndarray:
    """The least of each run of `group` draws. A method without randomness has one draw in all."""
    group = min(group, len(ratios))
    return ratios[: len(ratios) // group * group].reshape(-1, group).min(axis=1)


def compare(ratios: np.ndarray, variant: str, median: float) -> Document:
    """A 99% prediction interval for their median, if both draw from one law. Both samples' errors count.

    Whatever that law, the number of our draws below their median is distributed as it is for uniform draws.
    """
    group, entries = VARIANTS[variant]
    generator = np.random.default_rng(0)
    levels = np.median(generator.beta(1, group, (_SIMULATIONS, entries)), axis=1)
    fewest, most = np.quantile(generator.binomial(len(ratios), levels), [0.005, 0.995], method="nearest")
    low, high = np.sort(ratios).take([fewest - 1, most], mode="clip")
    return {
        "median": np.median(best_of_each(ratios, group)),
        "range": [low, high],
        "published": median,
        "agrees": low - _PRINTED_ROUNDING <= median <= high + _PRINTED_ROUNDING,
    }


def report_boosting(folder: Path) -> None:
    selection, medians = read_json(folder / "report.json"), published.MEDIANS[folder.name]
    ratios = {
        method: np.array([draw["frobenius_ratio"] for draw in selection["draws"] if draw["method"] == method])
        for method in selection["methods"]
        if method in medians
    }
    document: Document = {}
    with figure(folder / "boosting.png", 10, 4.2) as drawing:
        for place, (axes, variant) in enumerate(
            zip(drawing.subplots(1, 2, sharey=True), VARIANTS, strict=True)
        ):
            theirs, group = [medians[method][place] for method in ratios], VARIANTS[variant][0]
            document[variant] = {
                method: compare(ratios[method], variant, medians[method][place]) for method in ratios
            }
            boxes = axes.boxplot([best_of_each(own, group) for own in ratios.values()], sym=".")
            (marks,) = axes.plot(np.arange(len(ratios)) + 1, theirs, "C0D", markersize=5)
            axes.set_xticks(np.arange(len(ratios)) + 1, list(ratios), fontsize="small")
            axes.set(
                xlabel="method", title=f"{folder.name}, " + (f"best of {group}" if place else "one draw")
            )
        drawing.axes[0].set_ylabel(f"Frobenius error over the best of rank {selection['k']}")
        labels = ["our median, in its quartiles", "published median"]
        drawing.legend(
            [boxes["medians"][0], marks], labels, loc="outside lower center", ncols=2, frameon=False
        )
    document["provenance"] = selection["provenance"]
    (folder / "boosting.json").write_text(json_text(document), encoding="utf-8")


if __name__ == "__main__":
    report_boosting(Path(sys.argv[1]))
