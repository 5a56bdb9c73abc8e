"""Several views of a text, side by side."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics.pairwise import cosine_similarity

import study
from tests.support import ROOT, TINY, as_whole, demo_rows, random_model, stored, work_here
from trainers.common.hardware import Hardware
from trainers.encoders.encoder import Encoder
from trainers.settings import Settings
from trainers.views.characters import CharacterNgrams
from trainers.views.torch_featurizer import FrozenStages, TorchFeaturizer

FP32 = Hardware("cpu", "fp32", 1)
TEXTS = ["where is my card", "card card lost", "hi"]
TRAINING = ["".join(c for c in text if c.isalpha() or c == " ") for text, _ in demo_rows(4)]


def vectors_of(backbone, texts, method="clab", **encoder):
    settings = Settings(method=method, encoder=encoder)
    stages = FrozenStages.of(settings, [backbone] * len(settings.models), FP32)
    characters = CharacterNgrams.fitted(TRAINING) if settings.encoder.characters else None
    encoder = Encoder(stages.trunk.backbone, settings, 2, FP32)
    featurizer = TorchFeaturizer(settings.encoder, stages.tokenizers, characters, TRAINING, stages, encoder, [])
    return featurizer.features(texts).vectors


@pytest.mark.parametrize("method", ["clab", "adb"])
def test_each_view_takes_its_share_of_the_cosine(tiny_backbone, method):
    other = {"pooling": "cls", "prompt": "query: "}
    shares = {"words": 0.3, "characters": 0.1, "views": [{"model": TINY, "weight": 0.2, **other}]}
    plain, joined = vectors_of(tiny_backbone, TEXTS, method), vectors_of(tiny_backbone, TEXTS, method, **shares)
    table, tokenizer = tiny_backbone.tensors()["words"].numpy(), tiny_backbone.tokenizer(64)
    sums = [sum(table[tokenizer.own_ids([word])[0][0]] for word in set(text.split())) for text in TEXTS]
    views = plain, sums, CharacterNgrams.fitted(TRAINING).vectors(TEXTS), vectors_of(tiny_backbone, TEXTS, **other)
    expected = sum(share * cosine_similarity(view) for share, view in zip((0.4, 0.3, 0.1, 0.2), views, strict=True))
    np.testing.assert_allclose(cosine_similarity(joined), expected, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(joined, axis=1), np.linalg.norm(plain, axis=1), rtol=1e-5)
    assert not vectors_of(tiny_backbone, [""], method, **shares)[0, 128:256].any()
    assert vectors_of(tiny_backbone, [], method, **shares).shape == (0, joined.shape[1])


def test_characters_are_scikit_learns_tf_idf_but_for_the_hashing():
    texts = [*TRAINING[::3], "zzyzx qwerty alarm"]
    counter = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), binary=True).fit(TRAINING + texts)
    weighted = TfidfTransformer().fit(counter.transform(TRAINING)).transform(counter.transform(texts))
    errors = cosine_similarity(CharacterNgrams.fitted(TRAINING).vectors(texts)) - cosine_similarity(weighted)
    assert errors.std() < 0.025
    assert abs(errors.mean()) < 0.003
    assert abs(errors).max() < 0.1


def test_the_shares_must_leave_the_encoder_one(refused):
    changes = {"encoder.words": 0.5, "encoder.views": [{"model": TINY, "weight": 0.5}]}
    assert "less than 1" in refused(work_here, dataset="demo", set=changes)


@pytest.mark.slow
def test_views_survive_export_and_the_model_answers_as_its_run_did(bot_folder, tmp_path):
    other = random_model(tmp_path / "other", "gpt2", n_embd=16, n_layer=1, n_head=2)
    views = [{"model": str(other), "weight": 0.1}, {"model": TINY, "weight": 0.1, "pooling": "cls"}]
    changes = {"encoder.epochs": 1, "encoder.words": 0.2, "encoder.characters": 0.2, "encoder.views": views}
    work_here(dataset=bot_folder, method="ce+kernel", seeds=1, set=changes, out=tmp_path / "out")
    for _ in range(2):
        study.export(tmp_path / "out", tmp_path / "model")
    model = study.load(tmp_path / "model")
    texts = [line.rpartition(",")[0].strip('"') for line in (bot_folder / "test.csv").read_text().splitlines()[1:]]
    scores = [row["score"] for row in stored(tmp_path / "out", "predictions")]
    assert [prediction.score for prediction in as_whole(model).predict(texts)] == pytest.approx(scores, abs=0.02)
    assert model.embed(texts).shape == (len(texts), 3 * 128 + 16 + 2048)
    assert len(model.embed([])) == 0
    assert str(tmp_path) not in (tmp_path / "model/model.json").read_text()


FROZEN_RUN = f"""
import sys, study
study.run("demo", recipe="best", model="{TINY}", seeds=1, executor="process", out=sys.argv[1])
assert "deepspeed" not in sys.modules
"""


@pytest.mark.slow
def test_a_frozen_run_stores_a_vector_for_each_view_and_starts_no_deepspeed(tmp_path, monkeypatch):
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))
    subprocess.run([sys.executable, "-c", FROZEN_RUN, tmp_path / "out"], check=True, cwd=ROOT)
    vectors = len(demo_rows(999)) * 2 * 128 * 4
    # The largest file has the encoder's weights.
    *sizes, _ = sorted(path.stat().st_size for path in tmp_path.glob("cache/tensors/*.safetensors"))
    assert vectors < sum(sizes) < 1.2 * vectors
