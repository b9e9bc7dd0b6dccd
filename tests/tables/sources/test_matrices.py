import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from binarsity_cli.base.errors import InputError
from binarsity_cli.base.notices import ignore
from binarsity_cli.tables.sources.matrices import is_matrix_file, named_matrix, read_matrix

DATA = np.array([[1.5, 0, 2], [0, -3, 0]])
WRITERS = {
    "a.npy": lambda path: np.save(path, DATA),
    "big-endian.npy": lambda path: np.save(path, DATA.astype(">f4")),
    "a.npz": lambda path: np.savez_compressed(path, DATA),
    "labelled.npz": lambda path: np.savez(path, features=DATA, labels=np.array(["a", None])),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csr_array(DATA)),
    "a.mtx": lambda path: io.mmwrite(path, DATA),
    "sparse.mtx": lambda path: io.mmwrite(path, sparse.coo_array(DATA)),
    "a.mat": lambda path: io.savemat(path, {"Z": DATA.T, "X": DATA}),
    "sparse.mat": lambda path: io.savemat(path, {"A": sparse.csc_array(DATA), "y": [[1], [2]], "s": "text"}),
}


def read(path, variable=None):
    return read_matrix(str(path), variable, ignore)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_reads_back_and_sparse_stays_sparse(tmp_path, name):
    WRITERS[name](tmp_path / name)
    matrix = read(tmp_path / name)
    assert is_matrix_file(name) and matrix.names == ["x0", "x1", "x2"]
    assert sparse.issparse(matrix.values) == name.startswith("sparse")
    assert np.array_equal(matrix.values.toarray() if name.startswith("sparse") else matrix.values, DATA)


def test_a_compressed_symmetric_market_file_is_read_whole(tmp_path):
    text = b"%%MatrixMarket matrix coordinate integer symmetric\n2 2 2\n1 1 4\n2 1 7\n"
    (tmp_path / "a.mtx.gz").write_bytes(gzip.compress(text))
    assert read(tmp_path / "a.mtx.gz").values.toarray().tolist() == [[4, 7], [7, 0]]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_cut_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError):
        read(path)


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        *(
            ("coordinate real", f"1 1 {cell}")
            for cell in ("1,5", "1D+2", "1.5-100", "1.234.567", "1e", "1 5")
        ),
        ("coordinate real", "1 1.0 4"),
        ("coordinate integer", "1 1 1.5"),
        ("coordinate pattern", "1 1 7"),
        ("array real", "1 2"),
    ],
)
def test_a_market_line_is_never_read_in_part(tmp_path, kind, entry):
    sizes = "1 1" if "array" in kind else "1 1 1"
    (tmp_path / "a.mtx").write_text(f"%%MatrixMarket matrix {kind} general\n% a, b\n{sizes}\n{entry}\n")
    with pytest.raises(InputError, match="line 4"):
        read(tmp_path / "a.mtx")


def test_market_numbers_in_any_plain_form_and_spacing_are_read(tmp_path):
    lines = [
        "%%MatrixMarket matrix array REAL general",
        "% a",
        "",
        "1 5",
        " .5",
        "5.\t",
        "-1E+02",
        "NaN",
        "-inf",
        "",
    ]
    (tmp_path / "a.mtx").write_bytes("\r\n".join([*lines, ""]).encode())
    np.testing.assert_array_equal(read(tmp_path / "a.mtx").values, [[0.5, 5, -100, np.nan, -np.inf]])


def test_a_symmetric_market_file_with_both_triangles_is_not_doubled(tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 3\n1 2 3\n")
    with pytest.raises(InputError, match="listed twice"):
        read(tmp_path / "a.mtx")


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    objects = np.array([[Marker()] * 2] * 2)
    np.save("objects.npy", objects)
    np.savez("objects.npz", X=objects)
    Path("pickle.npy").write_bytes(pickle.dumps(objects))
    for name in ("objects.npy", "objects.npz", "pickle.npy"):
        with pytest.raises(InputError, match="not a readable"):
            read(name)
    assert not Path("unpickled").exists()


def test_sparse_indices_out_of_range_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", format="csr", shape=(1, 2), data=[1.0], indices=[9], indptr=[0, 1])
    with pytest.raises(InputError, match="not a readable"):
        read(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
def test_two_matrices_need_a_name(tmp_path, name):
    path, arrays = tmp_path / name, {"train": DATA, "test": 2 * DATA}
    np.savez(path, **arrays) if name == "a.npz" else io.savemat(path, arrays)
    with pytest.raises(InputError, match=r'"train", "test".*--variable'):
        read(path)
    with pytest.raises(InputError, match="no array is named"):
        read(path, "valid")
    assert np.array_equal(read(path, "test").values, 2 * DATA)


@pytest.mark.parametrize("data", [DATA[0], DATA[None], DATA[:0], 1j * DATA, DATA.astype(str)])
def test_only_real_matrices_are_accepted(data):
    with pytest.raises(InputError):
        named_matrix(data, "data")


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_held_to_the_limit_of_columns(tmp_path, monkeypatch, name):
    monkeypatch.setattr("binarsity_cli.tables.sources.matrices.MAX_MATRIX_COLUMNS", 2)
    WRITERS[name](tmp_path / name)
    with pytest.raises(InputError, match="3 columns are past the limit of 2"):
        read_matrix(str(tmp_path / name), None, ignore)
