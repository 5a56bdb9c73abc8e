"""Packs all that `first-gpu.sh` needs on a GPU machine that has torch and transformers, and no network.

The checkout with the datasets, the other packages, and each encoder are archives of their own, cut into small parts.
Only those that have changed are written again.
"""

import argparse
import hashlib
import lzma
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable
from functools import partial
from importlib.metadata import requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.models import BERT, MINILM, MPNET, TINY
from study.data.benchmarks import SHA256, benchmark_files
from trainers.common.keys import key_of
from trainers.errors import BadInput
from trainers.pretrained.model_files import find_model

ROOT = Path(__file__).parents[2]
PART_BYTES = 48 << 20

_ENCODERS = {"minilm": MINILM, "mpnet": MPNET, "bert": BERT}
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


def _add_packages(pins: dict[str, str], python: str, root: Path) -> None:
    folder, scratch = root / "packages", root.with_name("wheels")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    # DeepSpeed publishes no wheel, and the one built here is pure Python.
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, f"deepspeed=={pins['deepspeed']}"], check=True)
    target = [f"--target={folder}", f"--python-version={python}", *(f"--platform={name}" for name in _PLATFORMS)]
    options = ["--no-deps", "--no-compile", "--only-binary=:all:", f"--find-links={scratch}"]
    subprocess.run([*pip, "install", *target, *options, *map("==".join, pins.items())], check=True)
    for name in _UNUSED:
        shutil.rmtree(folder / name)


def _add_model(model: str, root: Path) -> None:
    # Laid out as Hugging Face's cache, so that the model is found by its name.
    snapshot = find_model(model).folder
    repository = root / "models" / snapshot.parent.parent.name
    shutil.copytree(snapshot, repository / "snapshots" / snapshot.name)
    for name in ("refs", ".no_exist"):
        if (snapshot.parent.parent / name).exists():
            shutil.copytree(snapshot.parent.parent / name, repository / name)


def _add_code_and_data(root: Path) -> None:
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    files = {name: ROOT / name for name in listed.split("\0") if not name.startswith("docs/")}
    files |= {f"data/{name}/{path.name}": path for name in SHA256 for path in benchmark_files(name, None).values()}
    for name, path in files.items():
        if path.is_file():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / name)
    (root / "python").write_text(_PYTHON)
    (root / "python").chmod(0o755)


def write_parts(folder: Path, name: str, fill: Callable[[Path], None], key: str | None = None) -> None:
    """NAME.00, NAME.01 and so on, and their checksums last. They stay as they are if they have this key."""
    listing = folder / f"{name}.sha256"
    if key and listing.exists() and listing.read_text().startswith(f"# {key}\n"):
        return
    for path in (listing, *folder.glob(f"{name}.*")):
        path.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        fill(root := Path(scratch, "study-gpu"))
        # Weights don't compress.
        opened = partial(lzma.open, preset=2) if name.endswith(".xz") else open
        with opened(archive := Path(scratch, name), "wb") as file, tarfile.open(fileobj=file, mode="w|") as tar:
            tar.add(root, root.name)
        lines = [f"# {key}"]
        with archive.open("rb") as whole:
            for number, part in enumerate(iter(partial(whole.read, PART_BYTES), b"")):
                (folder / f"{name}.{number:02}").write_bytes(part)
                lines.append(f"{hashlib.sha256(part).hexdigest()}  {name}.{number:02}")
    listing.write_text("\n".join(lines) + "\n")


def write_bundle(folder: Path, python: str, encoders: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_parts(folder, "code.tar.xz", _add_code_and_data)
    for model in (TINY, *(_ENCODERS.get(name, name) for name in encoders)):
        write_parts(folder, f"{Path(model).name}.tar", partial(_add_model, model), find_model(model).digest)
    # The project itself travels as source.
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = needed_packages([Requirement(line) for line in (*dependencies, "pytest")])
    write_parts(folder, "packages.tar.xz", partial(_add_packages, pins, python), key_of(pins, python))
    shutil.copy(Path(__file__).with_name("first-gpu.sh"), folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", help=f"{', '.join(_ENCODERS)}, or names on Hugging Face")
    parser.add_argument("--python", default="3.12", help="the GPU machine's version of Python")
    parser.add_argument("--to", type=Path, default=Path("dist/gpu"))
    options = parser.parse_args()
    try:
        write_bundle(options.to, options.python, options.encoders)
    except BadInput as error:
        sys.exit(str(error))
    for path in sorted(options.to.glob("*.[0-9][0-9]")):
        print(f"{path}: {path.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main()
