"""Training a whole encoder, and the other parts that a search may choose among."""

import numpy as np
import pytest
import torch

import study
from benchmarks.bots import shortlist
from search_spaces.loader import load
from search_spaces.space import RecipeContext
from study.operations.dry_run import dry_run
from study.operations.planning import make_plan
from study.requests import SearchRequest
from tests.support import TINY, before_saving, demo_rows, work_here, write_csv
from trainers.common.hardware import Hardware
from trainers.detectors import Verdict
from trainers.encoders.encoder import Encoder
from trainers.encoders.encoder_training import train_encoder
from trainers.encoders.objective import LabelledStates
from trainers.encoders.own_network import OwnNetwork
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.settings import Settings
from trainers.views.characters import CharacterNgrams

FP32 = Hardware("cpu", "fp32", 1)
TEXTS = [text for text, _ in demo_rows(4)[::5]]


def trained(backbone, **changes):
    settings = Settings(encoder={"trained_layers": "all", "epochs": 2, "batch_size": 8, "weight_decay": 0} | changes)
    states = States.of([Trunk(backbone, "all", 64, FP32).encode([*TEXTS, "an unheard of xylophone"])])
    rows, none = (LabelledStates(states.select(np.arange(n)), np.arange(n) // 6) for n in (len(TEXTS), 0))
    return settings, states, *train_encoder(backbone, settings, rows, none, 0, FP32)


def test_training_only_the_words_that_occur_equals_training_the_whole_table(tiny_backbone, monkeypatch):
    settings, states, few, _ = trained(tiny_backbone)
    assert len(few.learned()["top.network.word_rows"]) < 200
    (again := Encoder(tiny_backbone, settings, 4, FP32)).load_learned(few.learned())
    torch.testing.assert_close(again.vectors(states), few.vectors(states), atol=0, rtol=0)
    train_words = OwnNetwork.train_words
    monkeypatch.setattr(OwnNetwork, "train_words", lambda self, _: train_words(self, torch.arange(len(self.words))))
    _, _, whole, _ = trained(tiny_backbone)
    tables = [each.top.trained_tensors()["words"] for each in (few, whole)]
    torch.testing.assert_close(*tables, atol=2e-5, rtol=0)
    assert (tables[0] - tiny_backbone.tensors()["words"]).abs().max() > 2e-4


@pytest.mark.parametrize(("steps", "epochs", "taken"), [(7, 10, 7), (1, 10, 4), (100, 3, 12), (0, 2, 8)])
def test_steps_end_the_training_but_not_within_its_first_epoch(tiny_backbone, steps, epochs, taken):
    *_, curve = trained(tiny_backbone, steps=steps, epochs=epochs)
    assert max(point.step for point in curve) == taken


@pytest.mark.parametrize(("in_an_epoch", "share", "taken"), [(10, 0.5, 20), (30, 0.5, 30), (1, 0.5, 10)])
def test_a_fold_takes_its_share_of_the_steps(in_an_epoch, share, taken):
    assert Settings(encoder={"steps": 40, "epochs": 10}).encoder.steps_of(in_an_epoch, share) == taken


def test_short_ngrams_match_texts_that_share_only_single_characters():
    def cosine(shortest):
        first, second = CharacterNgrams.fitted(["天气", "闹钟"], shortest).vectors(["今天气温", "气象与天空"])
        return first @ second / np.linalg.norm(first) / np.linalg.norm(second)

    assert cosine(3) == 0 < cosine(1)
    assert CharacterNgrams.fitted(["天气"], 1).reads_nothing(["闹钟", "天"]) == [True, False]


def test_a_whole_encoder_with_its_frozen_self_and_short_ngrams_survives_export(tmp_path):
    changes = {"trained_layers": "all", "epochs": 1, "characters": 0.2, "shortest_ngram": 1}
    changes = {f"encoder.{k}": v for k, v in (changes | {"views": [{"model": "own-model", "weight": 0.3}]}).items()}
    bot = write_csv(tmp_path / "bot.csv", demo_rows(3)[::3])
    work_here(dataset=bot, method="kccl+kernel", set=changes, seeds=1, out=tmp_path / "out")
    in_memory, loaded = before_saving(tmp_path / "out", tmp_path / "model"), study.load(tmp_path / "model")
    assert loaded.predict(TEXTS) == in_memory.predict(TEXTS)
    assert loaded.featurizer.characters.shortest == 1
    trained, frozen = np.split(loaded.embed(TEXTS)[:, :256], 2, axis=1)
    assert 0.5 < ((trained * frozen).sum(1) / (0.5 * 0.3) ** 0.5).mean() < 0.9999


def test_own_model_is_each_branchs_own():
    space = load("frozen", "space").with_values({"encoder.views": [{"model": "own-model", "weight": 0.3}]})
    models = {tuple(branch.at({}).models) for branch in space.branches(RecipeContext("bot", 1))}
    assert len(models) == 2
    assert all(main == view for main, view in models)


@pytest.mark.parametrize("context", [{}, {"own_data": True, "marked_rows": True, "multilingual": True}])
def test_the_frozen_space_starts_where_auto_does_and_trains_nothing(context):
    auto, frozen = (load(name, "space").branches(RecipeContext("bot", 1, **context)) for name in ("auto", "frozen"))
    assert frozen[0].section("boundary") == auto[0].section("boundary")
    starts = [branch.values for branch in (auto[0], frozen[0])]
    assert {key for key in starts[0] if starts[0][key] != starts[1][key]} <= auto[0].start.unused().keys()
    assert not any(settings.trained_layers for branch in frozen for settings in branch.corners())


def test_a_dry_run_names_the_encoder_that_it_starts_from(tmp_path):
    options = {"dataset": write_csv(tmp_path / "bot.csv", demo_rows(4)), "model": TINY, "out": tmp_path / "out"}
    assert f"It starts from ce+kernel on {TINY}." in list(dry_run(make_plan(SearchRequest.of(options))))


def test_a_shortlist_takes_what_adds_most_for_its_cost():
    gains = {"dear": np.array([3.0, 3]), "cheap": np.array([1.0, -1]), "idle": np.array([0.5, -2])}
    assert list(shortlist.shortlist(gains, {"dear": 100, "cheap": 1, "idle": 1})) == [("cheap", 0.5), ("dear", 3)]
    verdict = Verdict(np.tile([0.0, 1.0], (4, 1)), np.array([0.1, 0.2, 0.3, 0.4]))
    assert shortlist.best_accuracy(verdict, np.array([0, -1, 1, -1])) == 75
