"""`binarsity quadrature`."""

from binarsity_cli.cli.options import FolderOutputOption
from binarsity_cli.cli.quadrature_options import RequestOptions, SettingOptions
from binarsity_cli.cli.reading import ReadingOptions
from binarsity_cli.cli.run import RunOptions


def quadrature(
    request: RequestOptions,
    setting: SettingOptions,
    reading: ReadingOptions,
    run: RunOptions,
    output: FolderOutputOption = None,
) -> None:
    """Choose where to run a costly simulation, then get its mean and tails with errors.

    Give each input a --range, ask for -k nodes, add your values, and come back with --nodes and --values.
    """
    from binarsity_cli.api.quadrature import quadrature

    result = quadrature(
        request.ranges,
        request.k,
        method=request.method,
        draws=request.draws,
        nodes=request.nodes or None,
        values=request.values,
        add=request.add,
        at=request.at,
        quantiles=request.quantiles,
        above=request.above,
        seed=request.seed,
        output=output or "-",
        threads=run.threads,
        **vars(setting),
        **reading,
    )
    if output or not (request.at or request.add):  # Otherwise a table has taken standard output.
        for integral in result.integrals.values():
            print(repr(integral))
