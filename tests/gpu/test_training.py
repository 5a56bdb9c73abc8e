"""Training on the device against training on the CPU in fp32."""

import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
import transformers

from tests.gpu.support import CPU, TINY, demo_split, tiny_backbone, trained, without_collector
from trainers.common.hardware import Hardware
from trainers.encoders.encoder_training import train_encoder
from trainers.encoders.token_layouts import padded_block
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings
from trainers.settings.methods import LOSSES
from trainers.training import ranks
from trainers.training.repeatable_attention import repeatable_attention

# Uncorrected steps are several times longer, and at the default rate they blow up the rounding of bf16.
BERT_ADAM = {"bias_correction": False, "epsilon": 1e-6, "learning_rate": 2e-5}
PAPER_ADB = {"head": "relu", "classifier": "linear", "batches": "shuffled", **BERT_ADAM}
CASES = {
    **{loss: {"method": f"{loss}+adb"} for loss in LOSSES},
    "kcl sampled": {"method": "kcl+adb", "batches": "sampled"},
    "kccl sampled": {"method": "clab", "batches": "sampled", "clip": 0},
    "adb as in its paper": {"method": "adb", **PAPER_ADB},
    "clab as in its code": {"batches": "sampled", "all_pairs": True, "count_partners": True},
    "early stopping": {"patience": 1, "stop_on": "loss"},
    "all layers": {"trained_layers": "all", "pooling": "cls"},
    "only a head": {"trained_layers": 0, "head": "relu"},
    "a user's loss": {"method": "tests.own_parts:Smoothed+adb"},
    "zero 2": {"deepspeed": {"zero_optimization": {"stage": 2}}},
}


def apart(vectors, expected):
    return float((vectors - expected).norm() / expected.norm())


@pytest.mark.parametrize("case", CASES)
def test_each_loss_trains_to_the_cpus_result(device, case):
    (expected, expected_losses), (untrained, _) = trained(CPU, **CASES[case]), trained(CPU, **CASES[case], epochs=0)
    assert apart(untrained, expected) > 0.05
    for precision, bound in {Hardware.of(device).precision: 0.03, "fp32": 1e-3}.items():
        for graphs in (True, False):
            vectors, losses = trained(Hardware(device, precision, 1), graphs=graphs, **CASES[case])
            print(f"{case}, {precision}, graphs={graphs}: apart by {apart(vectors, expected):.1e}")
            assert apart(vectors, expected) < bound
            assert losses == pytest.approx(expected_losses, rel=bound)


@pytest.mark.parametrize("family", ["mpnet", "roberta", "distilbert", "gpt2", "deberta-v2"])
def test_each_family_trains_to_the_cpus_result(device, family, tmp_path):
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 30522}
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **sizes))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(find_model(TINY).folder).save_pretrained(tmp_path)
    backbone = load_backbone(find_model(str(tmp_path)))
    expected, _ = trained(CPU, backbone=backbone)
    assert apart(trained(Hardware(device, "fp32", 1), backbone=backbone)[0], expected) < 1e-3
    assert apart(trained(Hardware.of(device), backbone=backbone)[0], expected) < 0.03


def test_states_that_stay_on_the_host_give_the_same(device, cuda, monkeypatch):
    expected, _ = trained(CPU)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (0, 0))
    assert not demo_split("dev", Hardware.of(device)).states.on_gpu
    assert apart(trained(Hardware(device, "fp32", 1))[0], expected) < 1e-3


@pytest.mark.parametrize("graphs", [True, False])
def test_a_seed_repeats_to_the_bit_whatever_ran_before(device, graphs):
    first, _ = trained(Hardware.of(device), graphs=graphs, dropout=0.1)
    other, _ = trained(Hardware.of(device), graphs=graphs, dropout=0.2)
    assert torch.equal(trained(Hardware.of(device), graphs=graphs, dropout=0.1)[0], first)
    assert not torch.equal(other, first)


def test_attentions_backward_pass_repeats_on_long_texts(device):
    """With few texts of many tokens, the fused kernel would split their keys among blocks."""
    hardware = Hardware.of(device)
    layout = padded_block(np.array([512, 300]), device)
    qkv = torch.randn(812, 3, 2, 64, device=device, dtype=hardware.dtype, requires_grad=True)

    def gradient():
        loss = layout.attend(qkv, None, 0.0).float().square().sum()
        with repeatable_attention(loss):
            return torch.autograd.grad(loss, qkv)[0]

    first = gradient()
    assert all(torch.equal(gradient(), first) for _ in range(10))


def test_each_replay_draws_new_dropout(device):
    """With one batch and no learning, only the masks can move the loss."""
    still = {"batches": "shuffled", "batch_size": 999, "epochs": 5, "learning_rate": 1e-12}
    _, losses = trained(Hardware(device, "fp32", 1), "ce+adb", **still, dropout=0)
    assert max(losses) - min(losses) < 1e-5
    _, losses = trained(Hardware(device, "fp32", 1), "ce+adb", **still, dropout=0.3)
    assert len({round(loss, 4) for loss in losses}) == len(losses)


@pytest.mark.parametrize("layers", [1, "all"])
@pytest.mark.parametrize("graphs", [True, False])
def test_no_step_makes_the_host_wait(device, cuda, graphs, layers, monkeypatch):
    monkeypatch.setenv("STUDY_CUDA_GRAPHS", str(int(graphs)))
    hardware = Hardware.of(device)
    train, dev = (demo_split(split, hardware, trained_layers=layers) for split in ("train", "dev"))

    def waits(batch_size):
        settings = Settings(encoder={"epochs": 1, "batch_size": batch_size, "trained_layers": layers})
        with torch.profiler.profile() as profile, warnings.catch_warnings(action="ignore"):
            train_encoder(tiny_backbone(), settings, train, dev, 0, hardware)
        names = [event.name for event in profile.events()]
        assert not [name for name in names if "cudnn" in name.lower()]
        assert ("cudaGraphLaunch" in names) == graphs
        return sum("Synchronize" in name for name in names)

    waits(64)
    # 18 steps and 3.
    assert 0 < waits(8) == waits(64)


def test_trainings_leave_no_memory_behind(device, cuda):
    allocated, reserved = [], []
    with without_collector():
        for batch_size in range(16, 64, 4):
            trained(Hardware.of(device), batch_size=batch_size)
            allocated.append(torch.cuda.memory_allocated())
            reserved.append(torch.cuda.memory_reserved())
    # One dead engine's weights and moments would be over 2 MB.
    assert allocated[-1] - allocated[1] < 1e6
    assert reserved[-1] - reserved[1] < 10e6


# By ZeRO's stage.
ON_RANKS = {1: {"patience": 3, "stop_on": "loss", "bias_correction": False}, 2: {"patience": 3, "stop_on": "loss"}}


def as_one_of_two_ranks(rank, gpus, device, file, stage):
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[::-1] if rank else gpus)
    if len(gpus) == 1:
        # NCCL refuses two ranks on one GPU, unless it takes them for two hosts. Then it uses sockets.
        os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_IB_DISABLE="1")
    os.environ.update(NCCL_SOCKET_IFNAME="lo", GLOO_SOCKET_IFNAME="lo")
    torch.set_num_threads(1)
    ranks.join_group(torch.distributed.FileStore(file, 2), rank, 2, device)
    zero = {"zero_optimization": {"stage": stage}}
    vectors, _ = trained(Hardware(device, "fp32", 1), deepspeed=zero, **ON_RANKS[stage])
    backend = torch.distributed.get_backend()
    torch.distributed.destroy_process_group()
    return vectors.numpy(), backend


@pytest.mark.parametrize("stage", ON_RANKS)
def test_two_ranks_reach_the_result_of_one(device, stage, tmp_path):
    expected, _ = trained(CPU, **ON_RANKS[stage])
    gpus = (os.environ.get("CUDA_VISIBLE_DEVICES") or "0,1").split(",")[: torch.cuda.device_count()][:2]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        arguments = device, str(tmp_path / "store"), stage
        calls = [pool.submit(as_one_of_two_ranks, rank, gpus, *arguments) for rank in range(2)]
        for vectors, backend in (call.result() for call in calls):
            assert backend == {"cuda": "nccl", "cpu": "gloo"}[device]
            assert apart(torch.from_numpy(vectors), expected) < 1e-3
