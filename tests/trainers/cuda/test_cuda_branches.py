"""The CUDA branches, on simulated_cuda.py's labels. `make test-gpu` checks a real GPU."""

import pytest
import torch
import yaml
from torch import nn

import study
from cluster.resources import Resources
from study.fitting.workbench import Workbench
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.scoring.jobs import TrialJob
from tests.gpu.support import CPU, trained
from tests.gpu.test_detectors import ON_TENSORS, assert_alike, judged
from tests.gpu.test_training import CASES, apart
from tests.support import TINY, blobs, stored
from tests.trainers.cuda.simulated_cuda import simulated_cuda
from trainers.boundary import fit_boundaries, fit_boundary
from trainers.common.hardware import Hardware
from trainers.errors import MachineFault
from trainers.losses import contrastive, cross_entropy
from trainers.settings import BoundarySettings
from trainers.settings.methods import Method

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


@pytest.mark.parametrize("layers", [1, "all"])
@pytest.mark.parametrize("graphs", [True, False])
def test_no_step_makes_the_host_wait(cuda, graphs, layers):
    def waits(batch_size):
        before = cuda.waits
        trained(GPU, graphs=graphs, epochs=1, batch_size=batch_size, trained_layers=layers)
        return cuda.waits - before

    assert 0 < waits(16) == waits(64)


@pytest.mark.parametrize("detector", ON_TENSORS)
def test_a_fold_is_judged_and_ranked_on_the_gpu_with_numpys_answers_and_no_wait(cuda, detector):
    on_gpu = judged(detector, "cuda")
    assert cuda.waits == 0
    assert all(array.is_cuda for array in on_gpu)
    assert_alike(on_gpu, judged(detector, "cpu"))


def test_a_detector_of_ones_own_is_handed_numpy_even_if_it_builds_on_ours(cuda):
    train, method = blobs([5, 5]), Method.parse("ce+tests.own_parts:WiderBalls")
    (boundary,) = fit_boundaries(method, [BoundarySettings()], train, train, 0, device="cuda")
    assert boundary.state["radii"] == pytest.approx(
        2 * fit_boundary(Method("ce", "adb"), BoundarySettings(), train, train, 0).state["radii"]
    )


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


@pytest.mark.slow
def test_a_search_waits_as_often_for_three_hundred_boundaries_as_for_two(cuda, bot_file, tmp_path, monkeypatch):
    def waits(eta):
        space = {"method": "clab", "encoder": {"epochs": 0}, "boundary": {"eta": eta}}
        (path := tmp_path / "space.yaml").write_text(yaml.safe_dump(space))
        plan = make_plan(SearchRequest.of({"dataset": bot_file, "model": TINY, "space": path, "out": tmp_path / "out"}))
        (search,), before = plan.searches, cuda.waits
        next(TrialJob(search, 0, {}).steps(Workbench(plan.inputs, GPU)))
        return cuda.waits - before

    monkeypatch.setattr(Hardware, "matmul_rate", lambda _: 1e12)
    waits({"choices": [0, 1]})
    assert 0 < waits({"low": 0, "high": 1}) == waits({"choices": [0, 1]})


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


@pytest.mark.parametrize(
    ("method", "changes"),
    [("clab", {}), ("adb", {"boundary.solver": "exact"}), ("knncl", {"encoder.lora": 2}), ("elidecide", {})],
)
@pytest.mark.slow
def test_the_paper_recipe_runs_and_exports_on_a_gpu(cuda, bot_file, tmp_path, monkeypatch, method, changes):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("STUDY_CUDA_GRAPHS", "1")
    quick = {"encoder.epochs": 1, "encoder.positives": 1, "boundary.epochs": 2, "boundary.shape_epochs": 2}
    options = {"recipe": "paper", "method": method, "seeds": 1, "set": quick | changes, "executor": "process"}
    study.run(bot_file, model=TINY, out=tmp_path / "out", **options)
    assert [run["device"] for run in stored(tmp_path / "out", "runs")] == ["cuda"]
    study.export(tmp_path / "out", tmp_path / "model")
    on_gpu, on_cpu = (study.load(tmp_path / "model", device=name).embed("wake me") for name in ("cuda", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, abs=0.05)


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
