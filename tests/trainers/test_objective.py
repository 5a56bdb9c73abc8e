"""What a loss can ask of a step, dropout in the frozen layers, and adapters."""

import numpy as np
import pytest
import torch

import study
from tests.support import TINY, before_saving, demo_rows, random_model, work_here
from trainers.batches import Batch
from trainers.common.hardware import Hardware
from trainers.encoders.encoder import Encoder
from trainers.encoders.objective import LabelledStates, Objective
from trainers.encoders.states import Draws, States
from trainers.encoders.trunk import Trunk
from trainers.losses import Loss
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings

FP32 = Hardware("cpu", "fp32", 1)
TEXTS = [text for text, _ in demo_rows(2)[::10]]
LABELS = np.arange(6) // 3


class Keeping(Loss):
    def forward(self, vectors, logits, batch):
        self.vectors, self.batch = vectors, batch
        return logits.sum()


class Reversing(Keeping):
    def extra_rows(self, texts, labels, random):
        return [(text[::-1], 2) for text in texts[:2]]


def objective_of(backbone, kind, dropout=0.0, **attributes):
    settings, trunk = Settings(encoder={"dropout": dropout}), Trunk(backbone, 1, 64, FP32)
    loss, rows = kind(settings.encoder), LabelledStates(States.of([trunk.encode(TEXTS)]), LABELS, TEXTS)
    vars(loss).update(attributes)
    return Objective(Encoder(backbone, settings, 2, FP32), loss, rows, Draws(rows.states, 1), trunk, 0)


def test_extra_rows_are_encoded_like_any_text_and_are_no_anchors(tiny_backbone):
    objective = objective_of(tiny_backbone, Reversing)
    objective(Batch.plain(np.array([4, 1, 0]), LABELS[[4, 1, 0]]))
    texts, batch = [TEXTS[4], TEXTS[1], TEXTS[0], TEXTS[4][::-1], TEXTS[1][::-1]], objective.loss.batch
    torch.testing.assert_close(
        objective.loss.vectors, objective.encoder.vectors(States.of([objective.trunk.encode(texts)])), atol=1e-5, rtol=0
    )
    assert (batch.labels.tolist(), batch.extra.tolist(), batch.anchors.tolist()) == ([1, 0, 0, 2, 2], [3, 4], [0, 1, 2])


@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_two_views_differ_only_by_their_dropout(tiny_backbone, dropout):
    objective = objective_of(tiny_backbone, Keeping, dropout, dropout_views=2).train()
    objective(Batch.plain(np.arange(6), LABELS))
    assert torch.equal(*objective.loss.vectors.chunk(2)) == (not dropout)
    assert objective.loss.batch.labels.tolist() == 2 * LABELS.tolist()


def test_with_momentum_the_second_view_is_of_a_moving_average_and_has_no_gradient(tiny_backbone):
    objective = objective_of(tiny_backbone, Keeping, dropout_views=2, follower_momentum=0.75)
    bias, followed = (
        each.top.network.layers[0].weights["down_norm_bias"] for each in (objective.encoder, objective.follower)
    )
    bias.data += 1
    objective(Batch.plain(np.arange(6), LABELS))
    own, second = objective.loss.vectors.chunk(2)
    torch.testing.assert_close(own - second, torch.full_like(own, 0.75))
    second.sum().backward()
    assert not bias.grad.any()
    assert followed.grad is None


def test_frozen_draws_differ_repeat_and_leave_the_trainings_generator_alone(tiny_backbone):
    plain, before = Trunk(tiny_backbone, 1, 64, FP32), torch.get_rng_state()
    first, second = (draw.encode(TEXTS) for draw in plain.draws(2, 0.1))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(first["states"], plain.draws(1, 0.1)[0].encode(TEXTS)["states"])
    cosines = [
        torch.cosine_similarity(first["states"], other["states"]).mean() for other in (second, plain.encode(TEXTS))
    ]
    assert 0.7 < cosines[0] < cosines[1] < 0.99
    draws = [States.of([each]) for each in (first, second)]
    picked = Draws.of(draws, "cpu").select(np.full(40, 3), np.random.default_rng(0)).packed().chunk(40)
    sources = [[torch.equal(row, each.select(np.array([3])).packed()) for each in draws].index(True) for row in picked]
    assert 10 < sum(sources) < 30


@pytest.mark.parametrize("draws", [0, 2])
def test_on_the_general_path_frozen_layers_drop_out_only_if_asked(tmp_path, draws):
    backbone = load_backbone(find_model(str(random_model(tmp_path, "gpt2", n_embd=32, n_layer=2, n_head=4))))
    layers = Encoder(backbone, Settings(encoder={"frozen_draws": draws}), 2, FP32).train().top.network.model.h
    assert [layer.training for layer in layers] == [bool(draws), True]
    assert Trunk(backbone, 1, 64, FP32).draws(draws, 0.1) == []


@pytest.mark.slow
def test_the_paper_recipe_takes_centres_without_dropout_and_radii_with_it(tmp_path):
    def boundary(name, **changes):
        changes = {"encoder.epochs": 1, "boundary.solver": "exact"} | changes
        work_here(dataset="demo", recipe="paper", method="adb", seeds=1, set=changes, out=tmp_path / name)
        model = before_saving(tmp_path / name, tmp_path / f"{name}-model")
        return model.boundary.state, model.examples.features

    (state, rows), (without, _) = boundary("paper"), boundary("without", **{"encoder.frozen_draws": 0})
    own = [rows.vectors[rows.labels == label] for label in range(rows.classes)]
    np.testing.assert_allclose(state["centres"], [each.mean(0) for each in own], atol=1e-5)
    medians = [np.median(np.linalg.norm(each - each.mean(0), axis=1)) for each in own]
    assert np.mean(medians) < without["radii"].mean() < state["radii"].mean()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "layers"), [("gpt2", "all"), (None, 1)])
def test_adapters_alone_are_trained_and_an_export_has_them_merged(tmp_path, bot_file, kind, layers):
    name = str(random_model(tmp_path / "model", kind, n_embd=32, n_layer=2, n_head=4)) if kind else TINY
    changes = {"encoder.lora": 2, "encoder.trained_layers": layers, "encoder.learning_rate": 1e-2, "encoder.epochs": 2}
    work_here(dataset=bot_file, model=name, seeds=1, set=changes, out=tmp_path / "out")
    trained = before_saving(tmp_path / "out", tmp_path / "exported")
    learned = [name for name in trained.featurizer.encoder.learned() if name.startswith("top.")]
    assert len(learned) == (16 if kind else 12)
    assert all("lora_" in name for name in learned)
    loaded, plain = study.load(tmp_path / "exported"), Trunk(load_backbone(find_model(name)), 0, 64, FP32)
    np.testing.assert_allclose(
        loaded.embed(TEXTS),
        trained.embed(TEXTS),
        atol=2e-2 if trained.featurizer.encoder.hardware.precision == "bf16" else 1e-5,
    )
    assert torch.cosine_similarity(torch.tensor(loaded.embed(TEXTS)), plain.encode(TEXTS)["states"]).max() < 0.99
    assert not any("lora" in name for name in loaded.featurizer.encoder.state_dict())
