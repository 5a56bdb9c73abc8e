"""Finding all of a user's code that their loss or detector imports."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cluster.versions import PACKAGES


class Source(NamedTuple):
    """A module's file, or all files of a package."""

    folder: Path
    """Where it is imported from."""
    files: dict[str, Path]


def own_sources(module: str) -> dict[str, Source]:
    """By top-level name: first the module's own, then all that it imports in turn and pip did not install."""
    top = sys.modules[name := module.split(".")[0]]
    found = {name: _source(Path(next(iter(top.__path__)) if hasattr(top, "__path__") else str(top.__file__)))}
    unread, seen = list(found[name].files.values()), {name, "__main__", *PACKAGES, *sys.stdlib_module_names}
    while unread:
        for name in sorted(set(_imported_names(unread.pop())) - seen):
            seen.add(name)
            if path := _uninstalled_path(name):
                found[name] = _source(path)
                unread += found[name].files.values()
    return found


def _source(path: Path) -> Source:
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return Source(path.parent, {str(file.relative_to(path.parent)): file for file in files})


def _imported_names(path: Path) -> Iterator[str]:
    """From the text, and not from `sys.modules`, as an import inside a function has not run yet."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names=aliases):
                    yield from (alias.name.split(".")[0] for alias in aliases)
                case ast.ImportFrom(module=str(name), level=0):
                    yield name.split(".")[0]
                case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                    if ast.unparse(function).endswith(("import_module", "__import__")):
                        yield name.split(".")[0]


def _uninstalled_path(name: str) -> Path | None:
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name)
        if spec and (place := next(iter(spec.submodule_search_locations or ()), spec.origin)):
            path = Path(place)
            return path if path.exists() and not any(path.parent.glob("*.dist-info")) else None
    return None
