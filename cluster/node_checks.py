"""The checks that run on a node, each in a new process, set up as a trial's would be."""

import importlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cluster.rank_group import prepare_process
from cluster.resources import EXCLUSIVE_GPUS, GPU_MEMORY, Node, Resources
from cluster.versions import all_versions, check_version, needing_libraries
from trainers.common.cache_location import cache_limit, writable_cache_folder
from trainers.errors import WorkFailed

_WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "yes", "no", "now", "later"]


def check_python() -> str:
    if sys.version_info.releaselevel != "final":
        raise WorkFailed(f"Python {platform.python_version()} is no final release, and torch fails on it. Install one.")
    return platform.python_version()


def check_versions(drivers: dict[str, str], job_modules: Sequence[str]) -> str:
    """Check that the node runs the driver's code and can import its jobs. List its versions, beside any that differ."""
    check_version(drivers["study"])
    with needing_libraries():
        versions = all_versions()
        for module in job_modules:
            importlib.import_module(module)
    listed = []
    for name, version in versions.items():
        difference = "" if version == drivers[name] else f" (the driver has {drivers[name]})"
        listed.append(f"{name} {version}{difference}")
    return ", ".join(listed)


def check_cache() -> str:
    folder = writable_cache_folder()
    return f"{folder}, up to {cache_limit() / 1e9:g} GB, with {shutil.disk_usage(folder).free / 1e9:,.0f} GB free"


def nvidia_driver() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return f"NVIDIA {of_each_gpu('driver_version')[0]}"
    return "none from NVIDIA"


def gpu_facts() -> Node:
    """Return what decides how this node's GPUs may be shared: their mode, and the smallest one's bytes if it tells."""
    facts = {EXCLUSIVE_GPUS: float(has_exclusive_gpus())}
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        facts[GPU_MEMORY] = min(map(float, of_each_gpu("memory.total"))) * 2**20
    return facts


def has_exclusive_gpus() -> bool:
    """Tell whether a GPU of this node takes only one process at a time, as some Slurm sites set it."""
    with suppress(OSError, subprocess.SubprocessError):
        return any("exclusive" in mode.lower() for mode in of_each_gpu("compute_mode"))
    return False


def of_each_gpu(fact: str) -> list[str]:
    query = ["nvidia-smi", f"--query-gpu={fact}", "--format=csv,noheader,nounits"]
    return subprocess.check_output(query, text=True, timeout=60).strip().split("\n")


def gpus_by_kind() -> dict[str, list[str]]:
    """Each kind's entries for `CUDA_VISIBLE_DEVICES`."""
    import torch

    from trainers.common.hardware import Hardware

    Hardware.of("cuda")
    visible, kinds = os.environ.get("CUDA_VISIBLE_DEVICES"), dict[str, list[str]]()
    mode = ", in exclusive mode, so one trial on each" if has_exclusive_gpus() else ""
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        name = f"{gpu.name}, {gpu.total_memory / 2**30:.0f} GiB{mode}"
        kinds.setdefault(name, []).append(visible.split(",")[index] if visible else str(index))
    return kinds


def train_a_few_steps(gpu: str | None) -> str:
    """CLAB on a small random BERT, through transformers, our layers and DeepSpeed."""
    resources = Resources(gpus=0 if gpu is None else 1)
    prepare_process(resources, gpu or "")
    import numpy as np
    import transformers

    from trainers.common.hardware import Hardware
    from trainers.encoders.encoder_training import train_encoder
    from trainers.encoders.objective import LabelledStates
    from trainers.encoders.states import States
    from trainers.encoders.trunk import Trunk
    from trainers.pretrained.conversion import load_backbone
    from trainers.pretrained.model_files import find_model
    from trainers.settings import Settings

    hardware = Hardware.of(resources.device)
    transformers.set_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
        transformers.BertModel(transformers.BertConfig(vocab_size=len(_WORDS), **sizes)).save_pretrained(folder)
        Path(folder, "vocab.txt").write_text("\n".join(_WORDS))
        backbone = load_backbone(find_model(folder))
    texts = [f"{answer} {time}" for answer in ("yes", "no") for time in ("", "now", "later", "now now")]
    states = States.of([Trunk(backbone, 1, 8, hardware).encode(texts)]).moved_to(hardware.device)
    rows = LabelledStates(states, np.repeat([0, 1], 4))
    settings = Settings.model_validate({"encoder": {"epochs": 10, "learning_rate": 1e-3, "dropout": 0}})
    first, *_, last = (
        p.value for p in train_encoder(backbone, settings, rows, rows, 0, hardware)[1] if p.name == "loss"
    )
    if last >= first:
        raise WorkFailed(f"The loss did not fall in ten steps: {first:.3f} to {last:.3f}. Install torch again.")
    return f"{hardware.precision}, ten steps took the loss from {first:.3f} to {last:.3f}"
