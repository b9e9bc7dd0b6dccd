"""`combine`."""

from collections.abc import Sequence
from pathlib import Path

from binarsity_cli.api.conventions import Config, FilePath, listener, public
from binarsity_cli.api.fitted import FittedModel, as_model
from binarsity_cli.api.inputs import optional_file, paths_among
from binarsity_cli.api.model import Model
from binarsity_cli.base.errors import InputError, quoted
from binarsity_cli.model.combining.product import multiplied
from binarsity_cli.model.combining.units import has_target_column
from binarsity_cli.model.fitted.model import Part
from binarsity_cli.model.fitted.model_file import model_bytes


@public
def combine(
    *models: FittedModel | FilePath | Sequence[FittedModel | FilePath],
    output: FilePath | None = None,
    threads: int | None = None,
    config: Config = None,
) -> Model:
    """Multiply poisson, gamma or Tweedie models, such as a frequency and a severity, into one model.

    A model whose exposure is the target of another takes that one's prediction in its place.

    Args:
        *models: Two or more models, or the paths of their files; or one list of them.
        output: Also save the model here.
        threads: Has no effect, and is there for a config file that other commands share.
        config: A TOML file of options, or a list of them. Arguments override it.
    """
    given = models[0] if len(models) == 1 and isinstance(models[0], list | tuple) else models
    if len(given) < 2:
        raise InputError("a product needs two models or more.", "Name a frequency and a severity model.")
    sources, caller = [as_model(model) for model in given], listener()  # type: ignore[arg-type]
    with optional_file(output, paths_among(*(source.path for source in sources)), "json") as file:
        product = multiplied(_named(sources), caller.warn)
        if file is not None:
            file.write(model_bytes(product))
    model = Model(product)
    caller.show_summary(model.summary())
    if not has_target_column(product):
        caller.note(
            f"no column is known to hold {quoted(product.target.name)}: name one to evaluate as --target."
        )
    if not model.converged:
        caller.warn("the solver did not converge for one of the models.")
    return model


def _named(sources: Sequence[FittedModel]) -> list[Part]:
    """Each after its file, or without one its target. Names that repeat get the model's position."""
    names = [Path(source.path).stem if source.path else source.fitted.target.name for source in sources]
    return [
        Part(name if names.count(name) == 1 else f"{name} {position}", source.fitted)
        for position, (name, source) in enumerate(zip(names, sources, strict=True), 1)
    ]
