"""Which code a node runs."""

import socket
from functools import cache
from importlib.metadata import version
from pathlib import Path

from trainers.common.keys import files_key
from trainers.errors import BadInput

PACKAGES = ("study", "trainers", "search_spaces", "cluster")
_LIBRARIES = ("torch", "transformers", "deepspeed", "ray", "optuna", "pyarrow", "numpy", "scikit-learn")


@cache
def project_version() -> str:
    """With a digest of the source, as two installs from git can differ under one version number."""
    root = Path(__file__).parent.parent
    sources = {str(p.relative_to(root)): p for package in PACKAGES for p in (root / package).rglob("*.py")}
    return f"{version('study')}+{files_key(sources)[:8]}"


@cache
def all_versions() -> dict[str, str]:
    return {"study": project_version()} | {name: version(name) for name in _LIBRARIES}


def check_version(drivers: str) -> None:
    if project_version() != drivers:
        raise BadInput(
            f"The node {socket.gethostname()} has study {project_version()}, and the driver has {drivers}. "
            "Install the same version on all nodes: `ray up` does."
        )
