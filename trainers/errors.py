"""The ways in which work ends early. Each message names the cause and the fix."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BadInput(ValueError):
    """What was asked for cannot be done as it stands."""


class WorkFailed(RuntimeError):
    """The request was sound, but the work failed."""


class MachineFault(WorkFailed):
    """A fault of the machine, not of the job that met it."""


class UnusableGpu(MachineFault):
    """The GPU is busy or full, or does not suit this build of torch."""


class CannotWrite(MachineFault):
    """The disk is full or read-only."""


def refuse_newer_format(what: object, found: int, newest: int) -> None:
    if found > newest:
        raise BadInput(
            f"{what} has format {found}, and this version of study reads formats up to {newest}. Upgrade study."
        )


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> BadInput:
    names = list(choices)
    close = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    listed = f"Choose from: {', '.join(names)}." if len(names) <= 20 or not close else ""
    return BadInput(f"Unknown {kind} '{name}'. {hint}{listed}".strip())


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    """Turn a missing package into advice, as open-intent-study-serve has only what a model in ONNX needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(
            f"This needs the package {str(error.name).split('.')[0]}, which is not installed. "
            "open-intent-study-serve only predicts and serves, with a model that was exported with --onnx and with "
            "its requirements.txt. For all else, install open-intent-study in its place, from its wheel or git URL."
        ) from None
