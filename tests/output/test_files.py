import os
import stat
from pathlib import Path

import pytest

from binarsity_cli.base.errors import InputError
from binarsity_cli.output.files import atomic_file, atomic_folder


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, failure):
    (path := tmp_path / "out").write_text("earlier")
    with pytest.raises(failure), atomic_file(path) as file:
        file.write(b"partial")
        file.flush()
        raise failure
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_the_mode_and_follows_a_link(tmp_path):
    (real := tmp_path / "real").touch(0o640)
    (link := tmp_path / "link").symlink_to(real)
    with atomic_file(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o640)


def test_a_fifo_is_written_in_place(tmp_path):
    os.mkfifo(path := tmp_path / "fifo")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with atomic_file(path) as file:
            file.write(b"rows")
        assert reader.read() == b"rows"
    assert path.is_fifo()


def test_dev_stdout_is_standard_output(capfd):
    with atomic_file(Path("/dev/stdout")) as file:
        file.write(b"rows")
    assert capfd.readouterr().out == "rows"


def test_an_input_is_never_overwritten_under_any_name(tmp_path):
    (data := tmp_path / "part.parquet").touch()
    (tmp_path / "other").hardlink_to(data)
    for output, source in [(data, data), (tmp_path / "other", str(data)), (data, tmp_path)]:
        with pytest.raises(InputError, match="overwrite an input"), atomic_file(output, [source]):
            pytest.fail("the work started")
    with pytest.raises(InputError, match="overwrite an input"), atomic_folder(tmp_path, [data]) as staging:
        (staging / data.name).write_text("new")
    assert data.read_text() == ""


@pytest.mark.parametrize(
    ("opener", "name"),
    [
        (atomic_file, "file/absent/out"),
        (atomic_file, "."),
        (atomic_folder, "file"),
        (atomic_folder, "file/sub"),
    ],
)
def test_an_unwritable_output_is_reported_before_the_work(tmp_path, opener, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError), opener(tmp_path / name):
        pytest.fail("the work started")


def test_a_folder_gets_all_its_files_or_none(tmp_path):
    folder = tmp_path / "new" / "report"
    with pytest.raises(KeyboardInterrupt), atomic_folder(folder) as staging:
        (staging / "a").touch()
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())
    for names in ("ab", "bc"):
        with atomic_folder(folder) as staging:
            for name in names:
                (staging / name).write_text(names)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"a": "ab", "b": "bc", "c": "bc"}
