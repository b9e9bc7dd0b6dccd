"""The binarisation example and the picture of a fitted vector: their inputs, then their reports."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from binarsity_cli.output.figures import figure
from experiments import published
from experiments.records import Document, read_json, write_report

TRUTH = {
    "x1": [1, 1, 1, 3, 3, 3, 1, 1],
    "x2": [0, 0, -2, -2, 1, 1],
    "x3": [0, 0, 0, 0, 0],
    "x4": [0, 0, 2, 2, 2, 2, -1, -1],
}
"""The block sizes and the binarsity of the slides' Figure 1."""
_ROWS, _NOISE = 5000, 0.5


def write_example(path: Path) -> None:
    pd.DataFrame({"x": published.EXAMPLE}).to_csv(path, index=False)


def write_steps(path: Path) -> None:
    generator = np.random.default_rng(0)
    table = {name: generator.integers(len(block), size=_ROWS) for name, block in TRUTH.items()}
    target = sum(np.take(TRUTH[name], bins) for name, bins in table.items())
    pd.DataFrame(table | {"y": target + _NOISE * generator.normal(size=_ROWS)}).to_csv(path, index=False)


def report_example(folder: Path, config: Path) -> None:
    table = pd.read_csv(folder / "onehot.csv")
    document = {"columns": list(table.columns), "matrix": table.to_numpy()}
    write_report(folder, document, config, folder / "input.csv")


def fitted_blocks(model: Document) -> dict[str, np.ndarray]:
    """Theta, with the whole level in the first block. Any same-sign sharing of it fits as well."""
    blocks, level = {name: np.zeros(len(block)) for name, block in TRUTH.items()}, model["intercept"]
    for term in model["terms"]:
        block, effects = blocks[term["column"]["name"]], np.array(term["effects"])
        block += (effects - effects[0])[np.searchsorted(term["cuts"], np.arange(len(block)), side="right")]
        level += effects[0]
    blocks["x1"] += level
    return blocks


def binarsity(block: np.ndarray | list[int]) -> int:
    return int(np.count_nonzero(np.diff(block, prepend=0)))


def report_vector(folder: Path, config: Path) -> None:
    model = read_json(folder / "model.json")
    blocks = fitted_blocks(model)
    count, true_count = (sum(map(binarsity, theta.values())) for theta in (blocks, TRUTH))
    with figure(folder / "vector.png", 10, 3.8) as drawing:
        panels = drawing.subplots(1, len(blocks), sharey=True, width_ratios=published.BLOCK_SIZES)
        for axes, (name, block) in zip(panels, blocks.items(), strict=True):
            bins = np.arange(1, len(block) + 1)
            counted = np.diff(block, prepend=0) != 0
            axes.stairs(
                TRUTH[name], np.arange(len(block) + 1) + 0.5, baseline=None, color="grey", label="truth"
            )
            axes.plot(bins, block, "o", label="fitted")
            axes.plot(bins[counted], block[counted], "C3o", fillstyle="none", markersize=12, label="counted")
            axes.set(xticks=bins, xlabel=f"bin of {name}", title=f"counts {binarsity(block)}")
        panels[0].set_ylabel("theta")
        drawing.suptitle(f"The fitted vector has binarsity {count}; the truth has {true_count}")
        drawing.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    document = {"theta": blocks, "binarsity": count, "true_binarsity": true_count, "fit": model["fit"]}
    write_report(folder, document, config, folder / "input.csv")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (write_example, write_steps, report_example, report_vector)}
    steps[sys.argv[1]](*map(Path, sys.argv[2:]))
