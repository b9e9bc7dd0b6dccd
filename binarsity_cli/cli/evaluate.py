"""`binarsity evaluate`."""

from typing import Annotated, Literal

from binarsity_cli.base.errors import InputError
from binarsity_cli.cli.options import OUTPUT, DataArgument, ModelArgument, OutputOption
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions


def evaluate(
    model_path: ModelArgument,
    data: DataArgument,
    reading: ReadingOptions,
    run: RunOptions,
    output: OutputOption = None,
    form: Annotated[
        Literal["table", "json"] | None,
        OUTPUT("", "For people or for programs.", "--format", default="table; json for -o F.json"),
    ] = None,
    as_json: Annotated[bool, OUTPUT("", "Short for --format json.", "--json")] = False,
) -> None:
    """Measure how well a fitted model predicts the target of DATA."""
    from binarsity_cli.model.explain.evaluation import evaluation_document, evaluation_table
    from binarsity_cli.model.fitted.model_file import load_model
    from binarsity_cli.model.scoring.evaluation import evaluate_model
    from binarsity_cli.output.documents import json_text, provenance
    from binarsity_cli.output.files import atomic_file
    from binarsity_cli.tables.table import open_table

    if as_json and form == "table":
        raise InputError("--json does not go with --format table.", "Leave out one of them.")
    if form is None and (as_json or (output is not None and output.suffix.lower() == ".json")):
        form = "json"
    model = load_model(model_path)
    with (
        atomic_file(output, (model_path, data)) as file,
        open_table(data, reading, run.note, run.warn, single_pass=True) as table,
    ):
        with run.progress() as progress:
            evaluation = evaluate_model(model, table, run.warn, progress)
        if form == "json":
            origin = {"provenance": provenance(run.options, table.checksum())}
            file.write(json_text(evaluation_document(model, evaluation) | origin).encode())
        else:
            file.write(evaluation_table(model, evaluation).encode())
