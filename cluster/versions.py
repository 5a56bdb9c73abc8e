"""Which code a node runs."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from trainers.common.keys import files_key
from trainers.errors import BadInput, MachineFault

# Both distributions take their version from here. A node that was sent the code has no metadata to read it from.
VERSION = "0.4.0"
PACKAGES = ("study", "trainers", "search_spaces", "cluster")
_LIBRARIES = ("torch", "transformers", "deepspeed", "ray", "optuna", "pyarrow", "numpy", "scikit-learn")
FIX_FOR_IMPORTS = (
    "Install the driver's libraries on every node. If one of our own packages is missing, "
    "let the node's ~/.bashrc add to PYTHONPATH, and not replace it."
)


def package_folders() -> list[Path]:
    """Return the folders that this process imports our packages from. On a node, Ray unpacks each in its own place."""
    folders = []
    for package in PACKAGES:
        spec = find_spec(package)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"No module named '{package}'", name=package)
        folders.append(Path(spec.origin).parent)
    return folders


@cache
def project_version() -> str:
    """Return the version with a digest of the source, as two installs from git can differ under one number."""
    sources: dict[str, Path] = {}
    for folder in package_folders():
        sources |= {str(path.relative_to(folder.parent)): path for path in folder.rglob("*.py")}
    return f"{VERSION}+{files_key(sources)[:8]}"


@cache
def all_versions() -> dict[str, str]:
    """Return the versions of our code and of the main libraries, by name."""
    return {"study": project_version()} | {name: version(name) for name in _LIBRARIES}


def check_version(drivers: str) -> None:
    """Refuse to work with other code than the driver's. Ray lets a folder on the node hide what the driver sent."""
    if project_version() != drivers:
        raise BadInput(
            f"The node {socket.gethostname()} runs study {project_version()} from {package_folders()[0].parent}, "
            f"and the driver has {drivers}. Give the command again, from a folder that holds no other copy of the "
            f"packages {', '.join(PACKAGES)} on any node."
        )


@contextmanager
def needing_libraries() -> Iterator[None]:
    """Make a missing library the fault of this node, as the driver sends only our own packages."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MachineFault(
            f"The library {str(error.name).split('.')[0]} is missing. Install the driver's libraries on every node."
        ) from None
