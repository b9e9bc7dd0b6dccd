"""Split the Wisconsin breast cancer table (Wolberg, Street and Mangasarian) that scikit-learn ships."""

import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split


def main(folder: Path) -> None:
    cancer = load_breast_cancer(as_frame=True)
    table = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    train, test = train_test_split(table, test_size=0.3, random_state=0, stratify=table["diagnosis"])
    folder.mkdir(parents=True, exist_ok=True)
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
