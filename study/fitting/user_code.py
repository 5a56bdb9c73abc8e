"""Finding all of a user's code that their loss or detector imports."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import NamedTuple

from cluster.versions import PACKAGES

_NEVER_THE_USERS = {"__main__", *PACKAGES, *sys.stdlib_module_names}
_installed_names = cache(packages_distributions)


class ModuleFiles(NamedTuple):
    """A module's file, or all files of a package."""

    folder: Path
    """Where it is imported from."""
    files: dict[str, Path]


def own_sources(module: str) -> dict[str, ModuleFiles]:
    """By top-level name: first the module's own, then all that it imports in turn and pip did not install."""
    top = sys.modules[name := module.split(".")[0]]
    found = {name: _source(Path(next(iter(top.__path__)) if hasattr(top, "__path__") else str(top.__file__)))}
    unread = list(found[name].files.values())
    while unread:
        for imported in _imported_names(unread.pop()):
            name = imported.split(".")[0]
            if name not in found and name not in _NEVER_THE_USERS and (path := _uninstalled_path(imported)):
                found[name] = _source(path)
                unread += found[name].files.values()
    return found


def _source(path: Path) -> ModuleFiles:
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return ModuleFiles(path.parent, {str(file.relative_to(path.parent)): file for file in files})


def _imported_names(path: Path) -> Iterator[str]:
    """From the text, and not from `sys.modules`, as an import inside a function has not run yet."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names=aliases):
                    yield from (alias.name for alias in aliases)
                case ast.ImportFrom(module=str(name), names=aliases, level=0):
                    yield from (f"{name}.{alias.name}" for alias in aliases)
                case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                    if ast.unparse(function).endswith(("import_module", "__import__")):
                        yield name


def _uninstalled_path(imported: str) -> Path | None:
    """Of the top-level module or package."""
    name, *inner = imported.split(".")
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name)
        if spec and (place := next(iter(spec.submodule_search_locations or ()), spec.origin)):
            path = Path(place)
            # Any folder can be imported, such as one of logs that is named after a missing library.
            is_code = spec.origin or (inner and ((path / inner[0]).is_dir() or (path / f"{inner[0]}.py").is_file()))
            # An editable install has its metadata elsewhere, and is the user's to edit.
            installed = any(path.parent.glob("*.dist-info")) and name in _installed_names()
            return path if is_code and path.exists() and not installed else None
    return None
