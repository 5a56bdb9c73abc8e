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
    """This holds a module's one file, or all files of a package."""

    folder: Path
    """It is imported from this folder."""
    files: dict[str, Path]


def own_sources(module: str) -> dict[str, ModuleFiles]:
    """Find the files of a user's module, and of all that it imports in turn and that pip did not install.

    Return them by top-level name, with the module's own first.
    """
    name = module.split(".")[0]
    top_level = sys.modules[name]
    location = next(iter(top_level.__path__)) if hasattr(top_level, "__path__") else str(top_level.__file__)
    sources = {name: _source(Path(location))}
    unread = list(sources[name].files.values())
    while unread:
        for imported in _imported_names(unread.pop()):
            name = imported.split(".")[0]
            if name in sources or name in _NEVER_THE_USERS:
                continue
            if path := _uninstalled_path(imported):
                sources[name] = _source(path)
                unread += sources[name].files.values()
    return sources


def _source(path: Path) -> ModuleFiles:
    """List the Python files of the module or package at this path."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return ModuleFiles(path.parent, {str(file.relative_to(path.parent)): file for file in files})


def _imported_names(path: Path) -> Iterator[str]:
    """Yield the dotted names that a file imports.

    They are read from its text, and not from `sys.modules`, as an import inside a function has not run yet.
    """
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
    """Return the path of an import's top-level module or package, or None if it is missing or pip installed it."""
    name, *inner = imported.split(".")
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name)
        location = next(iter(spec.submodule_search_locations or ()), spec.origin) if spec else None
        if spec and location:
            path = Path(location)
            # Any folder can be imported, such as one of logs that is named after a missing library.
            is_code = spec.origin or (inner and ((path / inner[0]).is_dir() or (path / f"{inner[0]}.py").is_file()))
            # An editable install has its metadata elsewhere, and is the user's to edit.
            installed = any(path.parent.glob("*.dist-info")) and name in _installed_names()
            return path if is_code and path.exists() and not installed else None
    return None
