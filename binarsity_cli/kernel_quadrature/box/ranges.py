"""From the text of a `--range` to its input."""

import difflib
import math
import re
from functools import lru_cache

from binarsity_cli.base.errors import InputError, either, quoted
from binarsity_cli.base.spelling import alternatives
from binarsity_cli.kernel_quadrature.box.continuous import continuous_input
from binarsity_cli.kernel_quadrature.box.discrete import discrete_input
from binarsity_cli.kernel_quadrature.box.law import NARROWEST, Law, law_names, parameter_names
from binarsity_cli.kernel_quadrature.box.marginals import Bounded, Input, Normal

_SPELLINGS = ["NAME=LOW:HIGH", "NAME=log:LOW:HIGH", "NAME=normal:MEAN:DEVIATION", "NAME=LAW:KEY=VALUE"]
_FORMS = f"Write each input as {alternatives('--range', _SPELLINGS)}."
_NAMED_LAW = re.compile(r"(?P<name>.+?)=\s*(?P<law>[A-Za-z][\w.-]*)\s*(:(?P<settings>.*=.*)?)?")
_SHORT_LAWS = ("uniform", "log", "log-uniform", "normal")
_OTHER_NAMES = {
    "normal": ["norm"],
    "gaussian": ["norm"],
    "log": ["loguniform"],
    "weibull": ["weibull_min", "weibull_max"],
    "exponential": ["expon"],
    "student": ["t"],
    "integer": ["randint"],
}
"""The usual names that are not spelt nearly as scipy's are."""


@lru_cache(maxsize=64)  # Some laws take seconds to tabulate.
def parse_input(typed: str) -> Input:
    try:
        named = _NAMED_LAW.fullmatch(typed.strip())
        if named:
            return _law_input(named["name"].strip(), _parse_law(named["law"], named["settings"] or ""))
        return _parse_ends(typed)
    except InputError as error:
        raise InputError(error.cause, error.remedy, f"`--range {quoted(typed)}`") from error


def _parse_ends(typed: str) -> Input:
    name, _, rest = map(str.strip, typed.rpartition("="))
    *words, last = rest.split(":")
    law = words.pop(0).strip().lower() if len(words) == 2 else "uniform"
    first = rest.partition(":")[0].strip()
    if first[:1].isalpha() and first.lower() not in _SHORT_LAWS and first in law_names():
        raise InputError(f"the parameters of {first} need their names.", _usage(first))
    if name and len(words) == 1 and law not in _SHORT_LAWS:
        raise InputError(f"there is no law {quoted(law)}.", _FORMS)
    if not name or len(words) != 1:
        raise InputError("this is not a name with a range.", _FORMS)
    return _short_input(name, law, _parse_number(words[0], _FORMS), _parse_number(last, _FORMS))


def _short_input(name: str, law: str, first: float, second: float) -> Input:
    if law == "normal":
        if second <= 0:
            raise InputError("the deviation is not positive.", "Write `--range NAME=normal:MEAN:DEVIATION`.")
    elif first > second:
        raise InputError("the range is reversed.", "Put the lower end first.")
    elif law != "uniform" and first <= 0:
        raise InputError("a log-uniform input must be positive.", "Raise its lower end above 0.")
    if (second if law == "normal" else second - first) <= NARROWEST * abs(first):
        remedy = "Leave out an input that is fixed, or measure it from a nearer origin."
        raise InputError("the range is empty, or too narrow for numbers of this size.", remedy)
    return Normal(name, first, second) if law == "normal" else Bounded(name, first, second, law != "uniform")


def _law_input(name: str, law: Law) -> Input:
    """A law that has a short spelling is the same input under either."""
    if law.name == "norm":
        return _short_input(name, "normal", law.settings.get("loc", 0.0), law.settings.get("scale", 1.0))
    if law.name == "uniform":
        return _short_input(name, "uniform", *law.support)
    if law.name in ("loguniform", "reciprocal") and not law.settings.get("loc"):
        return _short_input(name, "log", *law.support)
    return discrete_input(name, law) if law.is_discrete else continuous_input(name, law)


def _parse_law(name: str, typed_settings: str) -> Law:
    if name not in law_names():
        raise InputError(f"scipy.stats has no law {quoted(name)} of one variable.", _nearest_laws(name))
    required, optional = parameter_names(name)
    settings: dict[str, float] = {}
    for setting in filter(None, map(str.strip, typed_settings.split(","))):
        key, equals, value = map(str.strip, setting.partition("="))
        if not equals:
            raise InputError(f"{quoted(setting)} is not KEY=VALUE.", _usage(name))
        if key not in (*required, *optional):
            raise InputError(f"{name} has no parameter {quoted(key)}.", _usage(name))
        if key in settings:
            raise InputError(f"{key} is given twice.", "Give each parameter once.")
        # An infinite shape leaves one side of a truncated law open.
        is_open = key in required and value.lstrip("+-") == "inf"
        settings[key] = float(value) if is_open else _parse_number(value, _usage(name))
    for key in required:
        if key not in settings:
            raise InputError(f"{name} needs its parameter {key}.", _usage(name))
    law = Law(name, settings)
    if any(map(math.isnan, law.support)):
        remedy = f"The manual of scipy.stats.{name} gives their conditions."
        if settings.get("scale", 1) <= 0:
            remedy = "Make the scale positive."
        raise InputError(f"{name} is not defined for these parameters.", remedy)
    return law


def _nearest_laws(typed: str) -> str:
    near = _OTHER_NAMES.get(typed.lower()) or difflib.get_close_matches(typed.lower(), law_names(), 2)
    if near:
        return f"Did you mean {either(near)}? {_usage(near[0])}"
    return "Use its name there, such as lognorm, weibull_min, gumbel_r, truncnorm, triang or randint."


def _usage(law: str) -> str:
    required, optional = parameter_names(law)
    spelling = f"`--range NAME={law}:{','.join(f'{key}=VALUE' for key in required or optional)}`"
    return (
        f"Write {spelling}, and add {either(optional)} if you need to." if required else f"Write {spelling}."
    )


def _parse_number(typed: str, remedy: str) -> float:
    try:
        number = float(typed)
    except ValueError as error:
        raise InputError(f"{quoted(typed)} is not a number.", remedy) from error
    if number and not 1e-100 <= abs(number) <= 1e100:
        raise InputError(f"{quoted(typed)} is not 0 or of a size from 1e-100 to 1e100.", "Rescale it.")
    return number
