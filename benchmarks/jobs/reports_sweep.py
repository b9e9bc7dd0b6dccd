"""TABLE FOLDER FEATURE...: fifty models of lapses, from the smallest to the largest."""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np

from binarsity_cli import fit

if __name__ == "__main__":
    table, folder, *features = sys.argv[1:]
    paths = []
    for strength, bins in product(np.geomspace(0.02, 0.0005, 10), (16, 32, 50, 100, 128)):
        paths.append(str(Path(folder, f"sweep-{len(paths):02}.json")))
        fit(table, "lapsed", columns=features, strength=strength, bins=bins, output=paths[-1])
    print(json.dumps(paths))
