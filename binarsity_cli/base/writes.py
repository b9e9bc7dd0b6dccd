"""What to tell the user when a write fails."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from binarsity_cli.base.errors import InputError

_REMEDIES = {
    errno.ENOENT: "Create its folder first",
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some of your disk quota",
    errno.EFBIG: "Raise the limit on a file's size (ulimit -f)",
}
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""Errors that only a write can have."""


def failed_write(error: OSError, place: object, otherwise: str = "choose another output") -> InputError:
    first = _REMEDIES.get(error.errno or 0)
    remedy = f"{first}, or {otherwise}." if first else f"{otherwise[0].upper()}{otherwise[1:]}."
    return InputError(f"cannot write here ({error.strerror or error}).", remedy, str(place))


@contextmanager
def writing(place: object, otherwise: str = "choose another output") -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise failed_write(error, place, otherwise) from error


@contextmanager
def writing_temporary(otherwise: str = "set TMPDIR to a writable folder with more room") -> Iterator[None]:
    import tempfile

    try:
        yield
    except OSError as error:
        place = f"a temporary file in {tempfile.tempdir}" if tempfile.tempdir else "a temporary file"
        raise failed_write(error, place, otherwise) from error
