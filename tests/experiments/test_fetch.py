import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from experiments import fetch

CONTENT = b"a,b\n1,2\n"
PUBLISHED = fetch.SOURCES


@pytest.fixture
def served(tmp_path, monkeypatch):
    """One made-up source on a loopback server. Yields its file and a function that runs the script."""
    monkeypatch.setattr(
        fetch, "SOURCES", [fetch.Source("t.csv", "owner/data", hashlib.sha256(CONTENT).hexdigest())]
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    original = Path("site/owner/data/t.csv")
    original.parent.mkdir(parents=True)
    original.write_bytes(CONTENT)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield (
            original,
            lambda *more: fetch.main(["data", "--base-url", f"http://127.0.0.1:{server.server_port}", *more]),
        )
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    original, run = served
    assert run() == 0
    assert Path("data/t.csv").read_bytes() == CONTENT
    original.unlink()
    assert run() == 0


@pytest.mark.parametrize(
    ("spoil", "message"), [(lambda path: path.write_text("x"), "checksum"), (Path.unlink, "404")]
)
def test_a_bad_download_leaves_no_file(served, capsys, spoil, message):
    original, run = served
    spoil(original)
    assert run() == 2
    assert message in capsys.readouterr().err.split("error: ")[-1]
    assert not list(Path("data").iterdir())


def test_a_mirror_is_searched_past_a_wrong_copy_and_never_replaced_by_a_download(served, capsys):
    _, run = served
    Path("mirror/deep/er").mkdir(parents=True)
    Path("mirror/t.csv").write_text("another table")
    assert run("--mirror", "mirror") == 2
    Path("mirror/deep/er/t.csv").write_bytes(CONTENT)
    assert run("--mirror", "mirror") == 0
    assert Path("data/t.csv").read_bytes() == CONTENT
    assert "GET" not in capsys.readouterr().err


def test_a_different_file_of_the_same_name_is_reported_and_kept(served):
    _, run = served
    Path("data").mkdir()
    Path("data/t.csv").write_text("mine")
    assert run() == 2
    assert Path("data/t.csv").read_text() == "mine"


def test_the_data_readme_gives_every_address_and_checksum():
    text = (Path(__file__).parents[2] / "data/README.md").read_text(encoding="utf-8")
    assert all(f"{each.folder}/{each.name}" in text and each.sha256 in text for each in PUBLISHED)
