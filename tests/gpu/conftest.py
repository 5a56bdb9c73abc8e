"""Checks of a real GPU, for `make test-gpu`. They stand apart, so as to need little more than torch and DeepSpeed."""

import os

import pytest
import torch

from trainers.common.hardware import Hardware
from trainers.errors import MachineFault


@pytest.fixture(scope="session", autouse=True)
def device(tmp_path_factory):
    """Without a GPU the run fails, unless the CPU was asked for."""
    name = os.environ.get("DEVICE") or "cuda"
    try:
        Hardware.of(name)
    except MachineFault as fault:
        pytest.exit(f"{fault} `make test-gpu DEVICE=cpu` tries these tests without a GPU.", 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STUDY_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RAY_ADDRESS", raising=False)
        torch.set_num_threads(1)
        yield name


@pytest.fixture
def cuda(device):
    if device != "cuda":
        pytest.skip("only a GPU can show this")
