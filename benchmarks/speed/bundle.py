"""Packs all that `make test-gpu` and `python -m benchmarks gpu` need on a GPU machine without a network.

That machine must have torch and transformers. The archive holds this checkout, the other packages, the
tiny BERT and BANKING.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import distribution, requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.models import TINY
from study.data.benchmarks import benchmark_files
from trainers.errors import BadInput
from trainers.pretrained.model_files import find_model

ROOT = Path(__file__).parents[2]
MOST_BYTES = 64 << 20

_ON_THE_MACHINE = {"torch", "transformers", "numpy", "tokenizers", "safetensors", "huggingface-hub", "sentencepiece"}
# The tests of whole commands need these, and skip on a machine that lacks them.
_TOO_LARGE = {"pyarrow", "pandas", "scipy", "scikit-learn", "matplotlib"}
_FOR_SHIPPING = {"onnx", "onnxruntime", "onnxscript", "fastapi", "fastapi-offline", "httptools", "uvicorn"}
_UNUSED = ("bin", "ray/jars", "ray/rllib", "ray/dashboard/client")
_PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_17_x86_64", "manylinux2014_x86_64", "manylinux1_x86_64")

_PYTHON = """#!/bin/sh
# This machine's Python, with the bundle's packages, model and data.
here=$(cd "$(dirname "$0")" && pwd)
export PYTHONPATH="$here:$here/packages" HF_HUB_CACHE="$here/models" HF_HUB_OFFLINE=1 STUDY_DATA_DIR="$here/data"
exec "${PYTHON:-python3}" "$@"
"""


def needed_packages(
    wanted: list[Requirement], left_out: set[str] = _ON_THE_MACHINE | _TOO_LARGE | _FOR_SHIPPING
) -> dict[str, str]:
    """With all that they need in turn, at the versions that are installed here."""
    found: dict[str, str] = {}
    while wanted:
        package = wanted.pop()
        if (name := canonicalize_name(package.name)) in found.keys() | left_out:
            continue
        found[name] = version(name)
        for need in map(Requirement, requires(name) or ()):
            if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *package.extras)):
                wanted.append(need)
    return found


def _add_packages(folder: Path, python: str, scratch: Path) -> None:
    pins = needed_packages([Requirement("study"), Requirement("pytest")])
    # The project itself travels as source. Only its version is read from the metadata.
    metadata = folder / f"study-{pins.pop('study')}.dist-info"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    # DeepSpeed publishes no wheel, and the one built here is pure Python.
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, f"deepspeed=={pins['deepspeed']}"], check=True)
    target = [f"--target={folder}", f"--python-version={python}", *(f"--platform={name}" for name in _PLATFORMS)]
    options = ["--no-deps", "--no-compile", "--only-binary=:all:", f"--find-links={scratch}"]
    subprocess.run([*pip, "install", *target, *options, *map("==".join, pins.items())], check=True)
    for name in _UNUSED:
        shutil.rmtree(folder / name)
    metadata.mkdir()
    (metadata / "METADATA").write_text(distribution("study").read_text("METADATA") or "")


def _add_model_and_data(folder: Path) -> None:
    # Laid out as Hugging Face's cache, so that the model is found by its name.
    snapshot = find_model(TINY).folder
    repository = folder / "models" / snapshot.parent.parent.name
    shutil.copytree(snapshot, repository / "snapshots" / snapshot.name)
    for name in ("refs", ".no_exist"):
        shutil.copytree(snapshot.parent.parent / name, repository / name)
    (data := folder / "data/banking").mkdir(parents=True)
    for path in benchmark_files("banking", None).values():
        shutil.copyfile(path, data / path.name)


def write_bundle(archive: Path, python: str) -> None:
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study-gpu")
        _add_model_and_data(folder)
        _add_packages(folder / "packages", python, Path(scratch, "wheels"))
        (folder / "python").write_text(_PYTHON)
        (folder / "python").chmod(0o755)
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:xz", preset=9) as tar:
            tar.add(folder, folder.name)
            for name in listed.split("\0"):
                if (ROOT / name).is_file() and not name.startswith("docs/"):
                    tar.add(ROOT / name, f"{folder.name}/{name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="3.12", help="the GPU machine's version of Python")
    parser.add_argument("--to", type=Path, default=Path("dist/study-gpu.tar.xz"))
    options = parser.parse_args()
    try:
        write_bundle(options.to, options.python)
    except BadInput as error:
        sys.exit(str(error))
    size = options.to.stat().st_size
    print(f"{options.to} has {size / 2**20:.1f} MiB.")
    if size > MOST_BYTES:
        sys.exit(f"That is more than {MOST_BYTES >> 20} MiB. Remove large files from the checkout.")


if __name__ == "__main__":
    main()
