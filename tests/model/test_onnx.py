"""Models in ONNX, and the light install that runs them."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import packages_distributions

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import study
from benchmarks.speed.bundle import needed_packages
from cluster.versions import PACKAGES
from tests.support import ROOT, TINY, demo_rows, random_model, work_here, write_csv
from trainers.onnx.size import refuse_too_large
from trainers.pretrained.model_files import find_model

pytestmark = pytest.mark.slow

ROWS = demo_rows(8)
TEXTS = [text for text, _ in demo_rows(10)[1::2]] + ["", "👍", "a " * 200]
VIEWS = {"encoder.words": 0.2, "encoder.characters": 0.1}


def exported(folder, precision, **options):
    work_here(dataset=write_csv(folder / "bot.csv", ROWS[::2]), seeds=1, out=folder / "out", **options)
    return study.export(folder / "out", folder / "torch"), study.export(folder / "out", folder / "onnx", onnx=precision)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    exported(folder := tmp_path_factory.mktemp("int8"), "int8", trials=1)
    return folder


def test_fp32_gives_torchs_features_with_trained_layers_and_views_of_both_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDY_FP32", "1")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    views = [
        {"model": str(random_model(tmp_path / "mpnet", "mpnet", **sizes)), "weight": 0.2, "pooling": "max"},
        {
            "model": str(random_model(tmp_path / "bert", "bert", hidden_act="silu", **sizes)),
            "weight": 0.2,
            "prompt": "q: ",
        },
    ]
    changes = {"encoder.trained_layers": "all", "encoder.epochs": 1, "encoder.head": "relu", "encoder.views": views}
    theirs, _ = exported(tmp_path, "fp32", method="ce+msp", set=VIEWS | changes)
    ours = study.load(tmp_path / "onnx")
    assert ours.embed(TEXTS) == pytest.approx(theirs.embed(TEXTS), abs=1e-3)
    assert [p.score for p in ours.predict(TEXTS)] == pytest.approx([p.score for p in theirs.predict(TEXTS)], abs=1e-3)
    # The table of words is most of this model, and it is there once.
    assert (tmp_path / "onnx/encoder.onnx").stat().st_size < 1.2 * 4 * 30522 * 128
    assert "scipy==" in (tmp_path / "onnx/requirements.txt").read_text()


def test_adapters_and_what_a_loss_learnt_for_each_intent_go_into_onnx(tmp_path, bot_file, monkeypatch):
    monkeypatch.setenv("STUDY_FP32", "1")
    changes = {"encoder.lora": 2, "encoder.epochs": 1, "encoder.learning_rate": 1e-2, "encoder.words": 0.2}
    own, texts = {"allow_import": "tests.own_parts"}, ["wake me at six", "is it raining"]
    work_here(
        dataset=bot_file,
        method="tests.own_parts:Biased+tests.own_parts:LessBias",
        seeds=1,
        set=changes,
        out=tmp_path / "out",
        **own,
    )
    in_torch, in_onnx = (
        study.export(tmp_path / "out", tmp_path / str(kind), onnx=kind, **own) for kind in (None, "fp32")
    )
    np.testing.assert_allclose(in_onnx.embed(texts), in_torch.embed(texts), atol=1e-4)
    assert in_onnx.boundary.detector.learned["bias"].tolist() == list(range(6))
    assert [each.nearest for each in in_onnx.predict(texts)] == [each.nearest for each in in_torch.predict(texts)]


def test_int8_is_small_agrees_with_torch_and_says_how_far(small):
    ours, theirs = (study.load(small / name).predict(TEXTS, explain=True) for name in ("onnx", "torch"))
    assert np.mean([one.intent == other.intent for one, other in zip(ours, theirs, strict=True)]) > 0.95
    assert re.search(r"same answer on (9\d|100)\.\d\\?% of \d+ held-out rows", (small / "onnx/README.md").read_text())
    ours, theirs = (sum(path.stat().st_size for path in (small / name).iterdir()) for name in ("onnx", "torch"))
    assert ours < 0.4 * theirs
    assert str(ROOT).encode() not in (small / "onnx/encoder.onnx").read_bytes()


def test_int8_sums_the_pretrained_words_with_one_table_when_the_embeddings_were_trained(tmp_path):
    changes = {
        "encoder.trained_layers": "all",
        "encoder.epochs": 2,
        "encoder.learning_rate": 5e-3,
        "encoder.words": 0.5,
    }
    theirs, ours = (model.embed(TEXTS[:-3])[:, 128:] for model in exported(tmp_path, "int8", set=changes))
    assert np.abs(ours - theirs).max() < 0.01
    assert (tmp_path / "onnx/encoder.onnx").stat().st_size < 1.3 * 30522 * 128


def test_a_texts_features_depend_on_neither_its_batch_nor_the_threads(small):
    model = study.load(small / "onnx")
    alone = np.concatenate([model.embed(text) for text in TEXTS])
    assert (alone == model.embed(TEXTS)).all()
    assert (alone == study.load(small / "onnx", threads=3).embed(TEXTS)).all()


def test_a_text_alone_gets_the_score_and_examples_that_it_gets_among_others(small):
    model = study.load(small / "onnx")
    for text, among in zip(TEXTS, model.predict(TEXTS, explain=True), strict=True):
        (alone,) = model.predict(text, explain=True)
        assert alone.score == pytest.approx(among.score, abs=2e-3)
        assert alone.examples[0].text == among.examples[0].text


def test_a_damaged_graph_and_wrong_options_are_refused(small, tmp_path, refused):
    assert "runs on the CPU" in refused(study.load, small / "onnx", device="cuda")
    assert "whole number" in refused(study.load, small / "onnx", threads=0)
    copy = shutil.copytree(small / "onnx", tmp_path / "copy")
    (copy / "encoder.onnx").write_bytes(b"")
    assert "encoder.onnx is missing or damaged" in refused(study.load, copy)


ONLY_THESE = """
import sys
for name in sys.argv.pop(1).split():
    sys.modules[name] = None
from study.cli import main
import study.serving.server
main()
"""


def test_the_folders_requirements_are_enough_to_predict_and_other_commands_say_what_to_install(small):
    lines = (small / "onnx/requirements.txt").read_text().splitlines()[1:]
    wanted = set(needed_packages([Requirement(line) for line in lines], left_out=set()))
    assert wanted.isdisjoint({"torch", "transformers", "ray", "deepspeed", "scipy", "pyarrow"})
    absent = [name for name, of in packages_distributions().items() if wanted.isdisjoint(map(canonicalize_name, of))]
    absent = [name for name in absent if name not in PACKAGES]

    def light(*arguments):
        command = [sys.executable, "-c", ONLY_THESE, " ".join(absent), *arguments]
        return subprocess.run(command, cwd=small, capture_output=True, text=True)

    ended = light("predict", "onnx", "--input", "bot.csv", "--format", "jsonl")
    assert [json.loads(line)["intent"] for line in ended.stdout.splitlines()] == [label for _, label in ROWS[::2]], (
        ended.stderr
    )
    for arguments in (["predict", "torch", "hi"], ["search", "--dataset", "demo", "--model", TINY], ["report", "out"]):
        assert (ended := light(*arguments)).returncode == 2
        assert "install open-intent-study in its place" in ended.stderr


def test_a_model_that_no_onnx_file_holds_is_refused_from_its_configuration(tmp_path, refused):
    def with_words(count):
        config = json.loads((tiny.folder / "config.json").read_text()) | {"vocab_size": count}
        (tmp_path / "config.json").write_text(json.dumps(config))
        return [tiny, replace(tiny, folder=tmp_path)]

    tiny = find_model(TINY)
    refuse_too_large(with_words(4_000_000), "fp32")
    assert "Use --onnx int8" in refused(refuse_too_large, with_words(4_200_000), "fp32")
    refuse_too_large(with_words(4_200_000), "int8")
    assert "2 GB. Leave out --onnx" in refused(refuse_too_large, with_words(17_000_000), "int8")
