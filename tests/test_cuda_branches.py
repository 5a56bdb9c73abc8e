"""The CUDA branches, on simulated_cuda.py's labels. `make test-gpu` checks a real GPU."""

import pytest
import torch
from torch import nn

import study
from cluster.resources import Resources
from tests.gpu.support import CPU, trained
from tests.gpu.test_training import CASES, apart
from tests.simulated_cuda import simulated_cuda
from tests.support import TINY, stored
from trainers.common.hardware import Hardware
from trainers.errors import MachineFault
from trainers.losses import contrastive, cross_entropy

GPU = Hardware("cuda", "fp32", 1)


@pytest.fixture
def cuda():
    with simulated_cuda() as mode:
        yield mode


@pytest.mark.parametrize("case", [case for case in CASES if "deepspeed" not in CASES[case]])
@pytest.mark.slow
def test_each_loss_trains_to_the_cpus_result(case):
    options = CASES[case] | {"epochs": 2, "batch_size": 48}
    expected, _ = trained(CPU, **options)
    with simulated_cuda():
        for graphs in (False, True):
            assert apart(trained(GPU, graphs=graphs, **options)[0], expected) < 1e-4


@pytest.mark.parametrize("graphs", [True, False])
def test_no_step_makes_the_host_wait(cuda, graphs):
    def waits(batch_size):
        before = cuda.waits
        trained(GPU, graphs=graphs, epochs=1, batch_size=batch_size)
        return cuda.waits - before

    assert 0 < waits(16) == waits(64)


def test_a_tensor_on_the_wrong_device_is_found(cuda, monkeypatch):
    monkeypatch.setattr(contrastive, "send", lambda values, device: torch.as_tensor(values))
    with pytest.raises(RuntimeError, match="same device"):
        trained(GPU, graphs=False)
    with pytest.raises(TypeError, match="numpy"):
        nn.Linear(2, 2).to("cuda").weight.detach().numpy()


def test_a_loss_that_a_graph_could_not_replay_is_found(cuda, monkeypatch):
    forward = cross_entropy.CrossEntropy.forward
    monkeypatch.setattr(cross_entropy.CrossEntropy, "forward", lambda *a: forward(*a) * a[1].norm().item())
    with pytest.raises(AssertionError, match="cannot wait"):
        trained(GPU)


@pytest.mark.parametrize(("gpus", "device"), [(None, "cuda"), (0, "cpu")])
@pytest.mark.slow
def test_a_model_is_exported_on_its_runs_device_and_loads_on_any(cuda, bot_file, tmp_path, monkeypatch, gpus, device):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    changes = {"encoder.epochs": 1, "encoder.words": 0.2, "boundary.solver": "gradient", "boundary.epochs": 2}
    changes["encoder.views"] = [{"model": TINY, "weight": 0.2, "pooling": "max"}]
    options = {"method": "clab", "seeds": 1, "set": changes, "gpus_per_trial": gpus, "executor": "process"}
    study.run(bot_file, model=TINY, out=tmp_path / "out", **options)
    assert [run["device"] for run in stored(tmp_path / "out", "runs")] == [device]
    models = [study.export(tmp_path / "out", tmp_path / "model")]
    models += [study.load(tmp_path / "model", device=name) for name in ("cpu", "cuda", None)]
    assert [m.featurizer.encoder.classifier.weight.device.type for m in models] == [
        "cuda",
        "cpu",
        "cuda",
        "cuda",
    ]
    scores = [model.predict("wake me at six")[0].score for model in models]
    assert scores == pytest.approx([scores[0]] * 4, abs=0.02)


def test_a_granted_gpu_that_torch_cannot_use_is_refused_with_the_cause(monkeypatch, refused):
    def old_driver(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040). Please update it.")

    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(MachineFault, match=r"a build for CPUs.*--gpus-per-trial 0"):
        Hardware.of(Resources(gpus=0.25).device)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch, "ones", old_driver)
    with pytest.raises(MachineFault, match=r"too old \(found version 11040\)\. .* CUDA 13\.0.*Update the driver"):
        Hardware.of("cuda")
    assert "Choose from: cpu, cuda" in refused(Hardware.of, "gpu")
