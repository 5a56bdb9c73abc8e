"""Users' own classes, such as losses. A recipe, study or model may name a module, but only the user allows it."""

import importlib
import sys
from collections.abc import Collection
from pathlib import Path
from pkgutil import resolve_name

from trainers.errors import BadInput
from trainers.settings.methods import CELLS, Method


def import_allowed(module: str, allowed: Collection[str]) -> None:
    """Import a user's module if `--allow-import` has named it, and refuse it otherwise."""
    if module not in allowed:
        raise BadInput(
            f"This needs the module '{module}', and importing it runs its code. "
            f"If you trust it, add --allow-import {module}."
        )
    # An installed command doesn't look in the current folder, which is where such a module usually is.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        importlib.import_module(module)
    except Exception as error:
        raise BadInput(
            f"Cannot import '{module}' ({type(error).__name__}: {error}). "
            "It must be in the current folder, or installed."
        ) from None


def check_own_parts(method: Method, allowed: Collection[str]) -> None:
    """Import the user's own loss and detector of a method, if it has any, and check their base classes."""
    if ":" in method.loss:
        check_users_class(method.loss, "trainers.losses:Loss", allowed)
    if ":" in method.detector:
        check_users_class(method.detector, "trainers.detectors:Detector", allowed)


def check_users_class(name: str, base: str, allowed: Collection[str]) -> None:
    """Refuse the class `name` unless it can be loaded and is a subclass of `base`. Both are given as MODULE:CLASS."""
    module, class_name = name.split(":")[:2]
    # A class from a cell is the caller's own, and nothing is imported for it.
    if module != CELLS:
        import_allowed(module, allowed)
    elif not hasattr(sys.modules[CELLS], class_name):
        raise BadInput(f"'{name}' is not defined here. Run the cell that defines it, and use it from Python.")
    try:
        is_subclass = issubclass(resolve_name(name), resolve_name(base))
    except (AttributeError, TypeError, ValueError):
        is_subclass = False
    if not is_subclass:
        raise BadInput(f"'{name}' is not a subclass of {base.replace(':', '.')}. Check its name.")
