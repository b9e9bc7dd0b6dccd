"""`PEER SCRATCH K`: the columns that each setting of a peer chooses from the centred training rows."""

import json
import sys
from pathlib import Path

import numpy as np


def pysensors(matrix: np.ndarray, k: int) -> dict[str, np.ndarray]:
    from pysensors import SSPOR, basis

    bases = {
        "pysensors": basis.Identity(),
        "pysensors with SVD": basis.SVD(k, algorithm="arpack", random_state=0),
    }
    return {
        name: SSPOR(modes, n_sensors=k).fit(matrix, quiet=True, seed=0).selected_sensors
        for name, modes in bases.items()
    }


def skmatter(matrix: np.ndarray, k: int) -> dict[str, np.ndarray]:
    from skmatter.feature_selection import CUR

    return {"skmatter": CUR(n_to_select=k, random_state=np.random.default_rng(0)).fit(matrix).selected_idx_}


if __name__ == "__main__":
    peer, scratch, size = sys.argv[1:]
    train = np.load(Path(scratch, "panel-train.npy")).astype(np.float64)
    chosen = {"pysensors": pysensors, "skmatter": skmatter}[peer](train - train.mean(axis=0), int(size))
    print(json.dumps({name: indices.tolist() for name, indices in chosen.items()}))
