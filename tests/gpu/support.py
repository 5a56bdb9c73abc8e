import gc
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from cluster.connection import environment
from study.data.loading import load_dataset
from trainers.common.hardware import Hardware
from trainers.encoders.encoder_training import train_encoder
from trainers.encoders.objective import LabelledStates
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings

TINY = "google/bert_uncased_L-2_H-128_A-2"
CPU = Hardware("cpu", "fp32", 1)


@contextmanager
def without_collector():
    """What is in a cycle then stays, as it may for long in a worker or a server."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@cache
def tiny_backbone():
    return load_backbone(find_model(TINY))


def demo_split(split, hardware, backbone=None, trained_layers=1):
    """Six intents, in two shards."""
    demo = load_dataset("demo")
    rows = [row for row in getattr(demo, split) if row.label in demo.intents[:6]]
    texts, trunk = [row.text for row in rows], Trunk(backbone or tiny_backbone(), trained_layers, 64, hardware)
    states = States.of([trunk.encode(texts[:9]), trunk.encode(texts[9:])]).moved_to(hardware.device)
    return LabelledStates(states, np.array([demo.intents.index(row.label) for row in rows]))


def trained(hardware, method="clab", graphs=True, backbone=None, **encoder):
    """The features of dev after a short training, and each epoch's loss."""
    settings = Settings(method=method, encoder={"epochs": 3, "batch_size": 24, "dropout": 0} | encoder)
    backbone = (backbone or tiny_backbone()).overridden(settings.encoder.pooling, None)
    train, dev = (demo_split(split, hardware, backbone, settings.trained_layers) for split in ("train", "dev"))
    with environment({"STUDY_CUDA_GRAPHS": str(int(graphs))}):
        encoder, curve = train_encoder(backbone, settings, train, dev, 0, hardware)
    features = encoder.features_of(encoder.vectors(dev.states))
    return torch.from_numpy(features.vectors), [point.value for point in curve if point.name == "loss"]
