"""What happens when a GPU is busy, full or too old. The errors are worded as torch and CUDA word them."""

import json
from unittest import mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cluster.jobs import describe
from tests.gpu.support import trained
from tests.support import ROOT, run_study, write_csv
from tests.trainers.cuda.simulated_cuda import simulated_cuda
from trainers.common.gpu_faults import is_gpu_busy, is_out_of_gpu_memory
from trainers.common.hardware import Hardware
from trainers.errors import UnusableGpu, WorkFailed
from trainers.training.cuda_graphs import GraphedStep

MODEL = ROOT / "tests/releases/format1/model"
BUSY = RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable\nFor debugging consider passing…")
TOO_OLD = RuntimeError("CUDA error: no kernel image is available for execution on the device")
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB. GPU 0 has a total capacity of 14 GiB")


@pytest.fixture
def failing_gpu(monkeypatch):
    """Give a function that makes the first use of the GPU raise these errors in turn, and the last one for ever."""
    ones = torch.ones

    def fail_with(*errors):
        left = list(errors)

        def ones_unless_failing(*sizes, device=None, **options):
            if device != "cuda":
                return ones(*sizes, device=device, **options)
            error = left.pop(0) if len(left) > 1 else left[0]
            if error:
                raise error
            return ones(*sizes)

        monkeypatch.setattr(torch, "ones", ones_unless_failing)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr("trainers.common.hardware.time", mock.Mock())
    return fail_with


@pytest.mark.parametrize(
    ("error", "fix"), [(BUSY, "exclusive mode"), (FULL, "hold its memory"), (TOO_OLD, "Update the driver")]
)
def test_the_first_check_gives_the_fix_and_keeps_the_cause_for_the_worker(failing_gpu, error, fix):
    failing_gpu(error)
    with pytest.raises(UnusableGpu, match=fix) as caught:
        Hardware.of("cuda")
    assert ("Update the driver" in str(caught.value)) == (error is TOO_OLD)
    assert is_out_of_gpu_memory(caught.value) == (error is FULL)
    assert is_gpu_busy(caught.value) == (error is BUSY)


def test_a_study_waits_for_the_last_process_to_leave_an_exclusive_gpu(failing_gpu):
    failing_gpu(BUSY, BUSY, None)
    assert Hardware.of("cuda").device == "cuda"


@pytest.mark.parametrize(
    ("message", "is_memory"),
    [
        ("cusolver error: CUSOLVER_STATUS_INTERNAL_ERROR, when calling `cusolverDnCreate(handle)`.", True),
        ("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`", True),
        ("cusolver error: CUSOLVER_STATUS_INTERNAL_ERROR, when calling `cusolverDnXpotrf(handle, …)`.", False),
        ("CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_a_library_without_room_for_its_handle_is_out_of_memory(message, is_memory):
    assert is_out_of_gpu_memory(RuntimeError(message)) == is_memory
    assert describe(RuntimeError(message)).startswith("Out of memory") == is_memory


@pytest.mark.parametrize(("error", "raised"), [(FULL, torch.OutOfMemoryError), (ValueError("a read"), WorkFailed)])
def test_running_out_of_memory_in_a_recording_is_not_blamed_on_graphs(monkeypatch, error, raised):
    for name in ("CUDAGraph", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, mock.Mock())
    with pytest.raises(raised):
        GraphedStep(mock.Mock(side_effect=error))._record(torch.zeros(1), [])


@pytest.mark.parametrize("error", [BUSY, TOO_OLD, FULL])
def test_commands_say_so_and_use_the_cpu_unless_the_gpu_was_asked_for(failing_gpu, tmp_path, error):
    intent = json.loads((MODEL / "model.json").read_text())["intents"][0]
    labelled = write_csv(tmp_path / "labelled.csv", [("hello", intent)])
    failing_gpu(error)
    for command in (["predict", MODEL, "hello"], ["evaluate", MODEL, labelled]):
        on_cpu = run_study(*command, "--device", "cpu")
        fallen_back = run_study(*command)
        assert "GPU" not in on_cpu.stderr
        assert (fallen_back.returncode, fallen_back.stdout) == (0, on_cpu.stdout)
        assert "The model runs on the CPU, as torch" in fallen_back.stderr
        assert "--gpus-per-trial" not in fallen_back.stderr
    for command in (["predict", MODEL, "hello"], ["evaluate", MODEL, labelled]):
        refused = run_study(*command, "--device", "cuda")
        assert (refused.returncode, refused.stdout) == (1, "")
        assert refused.stderr.endswith("To use the CPU, give --device cpu.\n")


def test_a_model_that_does_not_fit_on_the_gpu_runs_on_the_cpu(monkeypatch):
    expected = run_study("predict", MODEL, "hello").stdout
    move = torch.nn.Module.to

    def move_unless_to_the_gpu(module, device):
        if device == "cuda":
            raise FULL
        return move(module, device)

    monkeypatch.setattr(torch.nn.Module, "to", move_unless_to_the_gpu)
    with simulated_cuda():
        ended = run_study("predict", MODEL, "hello")
    assert ended.stdout == expected
    assert "runs on the CPU, as torch cannot fit the model on the GPU" in ended.stderr


class StrictOperations(TorchDispatchMode):
    """Notes which operations run in torch's strict deterministic mode, and which outside it."""

    def __init__(self):
        super().__init__()
        self.names = {True: set(), False: set()}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.names[torch.get_deterministic_debug_mode() == 2].add(function.__name__)
        return function(*args, **(kwargs or {}))


def test_only_attentions_backward_pass_runs_in_the_strict_deterministic_mode():
    backward = "_scaled_dot_product_flash_attention_for_cpu_backward.default"
    with simulated_cuda(), StrictOperations() as operations:
        trained(Hardware("cuda", "fp32", 1), graphs=False, epochs=1, batch_size=96)
    assert operations.names[True] - {"detach.default"} == {backward}
    assert backward not in operations.names[False]
    assert torch.get_deterministic_debug_mode() == 0
