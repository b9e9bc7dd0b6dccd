from pathlib import Path
from typing import Annotated

import pytest
import typer

from binarsity_cli.api.reading import read_options
from binarsity_cli.cli import main
from binarsity_cli.cli.groups import expand_groups
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions
from binarsity_cli.tables.options import ReadOptions


@pytest.fixture
def configured(binarsity, monkeypatch):
    """Runs a command with this config file and returns what it received, or else its error."""
    received = []

    def probe(run: RunOptions, reading: ReadingOptions, bins: Annotated[int, typer.Option(min=2)] = 128):
        received.append((bins, run.quiet, read_options(**reading)))

    monkeypatch.setattr(main.app, "registered_commands", list(main.app.registered_commands))
    main.app.command()(expand_groups(probe))

    def call(text, *flags, status=0):
        Path("c.toml").write_text(text)
        outcome = binarsity("probe", *flags, "--config", "c.toml", status=status)
        return outcome.err if status else received.pop()

    return call


def test_a_config_file_holds_the_flags_and_a_flag_overrides_it(configured):
    text = 'bins = 8\nquiet = true\nno_header = true\nmissing = [-999, "nil"]\ndate-order = "dmy"\n'
    assert configured(text) == (8, True, ReadOptions(header=False, missing=("-999", "nil"), date_order="dmy"))
    overridden = configured(text, "--bins", 4, "--header", "--missing", "a,b")
    assert overridden == (4, True, ReadOptions(header=True, missing=("a", "b"), date_order="dmy"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("binz = 8", 'unknown key "binz".\n       Did you mean "bins"?'),
        ("[fit]\nbins = 8", "outside any [table]"),
        ('config = "c.toml"', "unknown key"),
        ('bins = "many"', "--bins"),
        ("bins = 2.5", "--bins"),
        ("bins = true", "--bins"),
        ("bins = 1", "--bins"),
        ("bins = [2, 3]", "--bins"),
        ("bins = {a = 1}", "cannot hold a table"),
        ('quiet = "no"', "true or false"),
        ("header = true\nno-header = true", "second time"),
        ("bins = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_a_config_file_names_the_file(configured, text, message):
    said = configured(text, status=2)
    assert said.startswith("error: c.toml: ")
    assert message in said


def test_a_mistake_in_a_flag_does_not_blame_the_config_file(configured):
    assert "c.toml" not in configured("bins = 8", "--bins", "x", status=2)


@pytest.mark.usefixtures("fresh_commands")
def test_every_reading_flag_reaches_the_reader(configured):
    flags = "--delimiter tab --quote none --encoding cp1250 --decimal comma --percent points --skip-lines 2"
    flags += " --empty-rows keep --keep-index --sheet S --categorical a,b --numeric c"
    assert configured("", *flags.split())[2] == ReadOptions(
        categorical=("a,b",),
        numeric=("c",),
        delimiter="\t",
        quote="",
        encoding="cp1250",
        decimal=",",
        percent="points",
        skip_lines=2,
        empty_rows="keep",
        keep_index=True,
        sheet="S",
    )


@pytest.mark.parametrize(
    "flags",
    [
        "--delimiter ab",
        "--delimiter é",
        "--quote x",
        "--encoding nope",
        "--encoding hex",
        "--decimal ;",
        "--skip-lines -1",
    ],
)
def test_a_bad_reading_flag_is_refused_by_name(configured, flags):
    assert flags.split()[0] in configured("", *flags.split(), status=2)
