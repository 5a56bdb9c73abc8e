"""Runs and searches that learn from a few rows of each intent."""

import json
from collections import Counter

import numpy as np
import pytest

import study
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.protocols import CrossValidated, HeldOutDev
from study.reports.figures import draw_figures
from study.reports.report import tables_of
from study.reports.results import Results
from study.requests import SearchRequest
from tests.support import demo_plan, stored, work_here
from trainers.encoders.trunk import Trunk


@pytest.mark.parametrize("all_rows", [False, True])
def test_shots_are_so_many_rows_of_each_known_intent_and_more_only_add(all_rows):
    demo = load_dataset("demo")
    kind = CrossValidated if all_rows else HeldOutDev
    whole, few, more = (kind(demo, Place("demo", 0.5, shots=shots), 3).split for shots in (0, 2, 5))
    assert whole.intents == few.intents
    assert set(few.train) < set(more.train) < set(whole.train)
    assert Counter(row.label for row in few.train) == dict.fromkeys(few.intents, 2)
    assert Counter(row.label for row in few.dev) == dict.fromkeys([] if all_rows else few.intents, 2)
    assert set(few.train) != set(kind(demo, Place("demo", 1, shots=2), 4).split.train) & set(whole.train)


@pytest.mark.parametrize("options", [{"shots": 4}, {"labeled_ratio": 0.3}])
def test_a_search_sees_only_the_rows_that_its_runs_may(options):
    plan = demo_plan(SearchRequest, **options)
    (search,), demo = plan.searches, plan.inputs.datasets["demo"]
    split = HeldOutDev(demo, Place("demo", 0.5, **options), 0).split
    assert {row for (fold,) in search.deal([search.protocol(demo)]) for row in fold.split.train + fold.held_out} == {
        *split.train,
        *split.dev,
    }
    assert search.id != demo_plan(SearchRequest).searches[0].id


@pytest.mark.slow
def test_few_shot_searches_share_a_study_and_export_only_their_shots(tmp_path, bot_file, refused):
    options = {"dataset": bot_file, "trials": 1, "shots": "4,6", "seed": 7, "out": tmp_path / "out"}
    work_here(**options)
    assert sorted((run["shots"], run["seed"]) for run in stored(tmp_path / "out", "runs")) == [(4, 7), (6, 7)]
    assert work_here(**options) == 0
    results = Results([tmp_path / "out"])
    titles = [table.title for table in tables_of(results, None)]
    assert {"bot, 100% known, 4-shot", "bot, 100% known, 6-shot"} <= set(titles)
    assert "shots" in [picture.name for picture in draw_figures(results, results.series, only="shots")]
    assert "--shots" in refused(study.export, tmp_path / "out", tmp_path / "model", seed=7)
    study.export(tmp_path / "out", tmp_path / "model", seed=7, shots=4)
    assert "4-shot" in (tmp_path / "model/README.md").read_text().replace("\\", "")
    listing = json.loads((tmp_path / "model/examples.json").read_text())
    of_sentences = [label for label, text in zip(listing["labels"], listing["texts"], strict=True) if text]
    assert np.bincount(of_sentences).tolist() == [4] * 6


@pytest.mark.slow
def test_cross_validated_shots_are_scored_on_as_many_rows_as_a_full_run(tmp_path, bot_file):
    options = {"dataset": bot_file, "recipe": "best", "set": {"encoder.all_rows": True}, "seeds": 1}
    for name, shots in (("all", None), ("one", 1)):
        work_here(shots=shots, out=tmp_path / name, **options)
    whole, one = (stored(tmp_path / name, "predictions") for name in ("all", "one"))
    assert [row["row"] for row in whole] == [row["row"] for row in one] != []
    assert np.mean([row["distance"] for row in one]) > np.mean([row["distance"] for row in whole])


def test_a_few_shot_run_encodes_only_its_own_rows_and_the_test_and_scores_as_with_all(tmp_path, monkeypatch):
    encoded, encode = [], Trunk.encode
    monkeypatch.setattr(Trunk, "encode", lambda trunk, texts: encoded.extend(texts) or encode(trunk, texts))
    monkeypatch.setenv("STUDY_FP32", "1")
    demo = load_dataset("demo")

    def scores(name):
        monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / f"cache-{name}"))
        work_here(dataset="demo", shots=2, seeds=1, out=tmp_path / name)
        return [row["score"] for row in stored(tmp_path / name, "predictions")]

    alone = scores("alone")
    assert len(encoded) == 4 * len(demo.intents) // 2 + len(demo.test)
    monkeypatch.setattr(HeldOutDev, "_few_rows", [])
    assert scores("with-all") == pytest.approx(alone, abs=1e-3)
    assert set(encoded) >= {row.text for row in demo.train}
