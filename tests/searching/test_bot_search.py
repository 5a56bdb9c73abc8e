"""A user's file with no options, from the search to the model."""

import json
import re

import pytest
from sklearn.metrics import accuracy_score

import study
from study.operations.dry_run import dry_run
from study.operations.planning import make_plan
from study.reports.formats.writers import as_text
from study.reports.report import tables_of
from study.reports.results import Results
from study.requests import SearchRequest
from tests.support import TINY, demo_rows, run_study, stored, work_here, write_csv

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def auto(tmp_path_factory):
    folder = tmp_path_factory.mktemp("auto")
    work_here(dataset=write_csv(folder / "bot.csv", demo_rows(8)), trials=4, seeds=3, out=folder / "out")
    return folder


def test_each_seed_has_cross_validated_scores_that_its_predictions_give(auto):
    runs, predictions = stored(auto / "out", "runs"), stored(auto / "out", "predictions")
    assert sorted(run["seed"] for run in runs) == [0, 1, 2]
    for run in runs:
        rows = [row for row in predictions if row["run_id"] == run["run_id"]]
        labels, predicted = ([row[column] or "?" for row in rows] for column in ("label", "predicted"))
        assert run["cross_validated"]
        assert 50 < run["accuracy"] < 100
        assert run["accuracy"] == pytest.approx(100 * accuracy_score(labels, predicted))
        assert labels.count("?") / len(labels) == pytest.approx(0.3, abs=0.02)


def test_the_progress_names_the_trial_that_wins(auto):
    (winner,) = stored(auto / "out", "winners")
    named = "; the starting recipe won" if winner["start_stays"] else f"; trial {winner['number']} won"
    assert named in run_study("status", auto / "out").stdout


def test_the_model_has_all_rows_and_its_card_says_what_it_assumes_and_accepts(auto):
    texts, labels = zip(*demo_rows(8), strict=True)
    assert tuple(p.intent for p in study.export(auto / "out", auto / "model").predict(texts)) == labels
    assert sorted(filter(None, json.loads((auto / "model/examples.json").read_text())["texts"])) == sorted(texts)
    (winner,), card = stored(auto / "out", "winners"), (auto / "model/README.md").read_text()
    assert f"Expected accuracy: {winner['value']:.0f}%, if 30% of messages are out of scope" in card
    assert f"accepts {winner['false_accepts']:.0f}% of out-of-scope" in card.replace("\\", "")
    assert f"turns away {winner['false_rejects']:.0f}%" in card


def test_a_false_reject_rate_is_set_from_rows_that_take_turns_out_of_the_model(tmp_path):
    rows = demo_rows(20)
    work_here(dataset=write_csv(tmp_path / "bot.csv", rows[::2]), trials=1, seeds=1, out=tmp_path / "out")
    for rate in (0.1, 0.5):
        model = study.export(tmp_path / "out", tmp_path / "model", max_false_reject=rate)
        rejected = [prediction.intent is None for prediction in model.predict(text for text, _ in rows[1::2])]
        assert sum(rejected) / len(rejected) == pytest.approx(rate, abs=0.12)


def test_one_sentence_for_each_intent_gives_a_model(tmp_path):
    rows = demo_rows(12)[::30]
    work_here(dataset=write_csv(tmp_path / "faq.csv", rows), trials=20, seeds=2, out=tmp_path / "out")
    assert len(stored(tmp_path / "out", "trials")) == 1
    assert len(stored(tmp_path / "out", "runs")) == 2
    model = study.export(tmp_path / "out", tmp_path / "model")
    assert [p.intent for p in model.predict(f"{text} please" for text, _ in rows)] == [label for _, label in rows]
    assert sum(p.intent is None for p in model.predict(text for text, _ in demo_rows(16)[360:])) > 60
    assert "too few sentences" in (tmp_path / "model/README.md").read_text()
    assert run_study("report", tmp_path / "out", "--format", "html").returncode == 0


def test_with_very_few_rows_the_start_stays_unless_the_whole_interval_is_above_zero(tmp_path):
    work_here(dataset=write_csv(tmp_path / "few.csv", demo_rows(7)[::8]), trials=5, seeds=0, out=tmp_path / "out")
    (winner,) = stored(tmp_path / "out", "winners")
    assert winner["gain_low"] <= 0
    assert winner["start_stays"]
    assert winner["number"] == 0


def test_a_report_lists_only_the_searches_asked_for_with_each_label_on_one_line(bot_file, tmp_path):
    changes = {"encoder.epochs": 0, "encoder.max_length": 32, "encoder.weight_decay": 0.02, "encoder.dropout": 0.2}
    for method in ("ce+kernel", "ce+neighbours"):
        work_here(dataset=bot_file, method=method, trials=1, seeds=1, set=changes, out=tmp_path / "out")
    trial = next(trial for trial in stored(tmp_path / "out", "trials") if trial["method"] == "ce+kernel")
    tables = tables_of(Results([tmp_path / "out"], search_ids={trial["search_id"]}), None)
    assert [row.labels[1] for row in tables[0].rows] == ["CE+kernel"]
    text = as_text(tables)
    assert "auto[1]" in text
    assert f"[1] is {trial['space'].removeprefix('auto')}\n" in text
    assert "auto-trial0" in text
    assert "All rows have encoder.dropout=0.2" in text
    study.export(tmp_path / "out", tmp_path / "model", method="ce+kernel", recipe="auto-trial0")


@pytest.mark.parametrize(
    ("options", "said"),
    [({"space": "frozen"}, "not estimated.*which candidates do well"), ({"time": 600}, "10 min, as --time sets")],
)
def test_a_dry_run_says_what_decides_the_time(bot_file, tmp_path, options, said):
    *_, last = dry_run(make_plan(SearchRequest.of({"dataset": bot_file, "model": TINY, "out": tmp_path} | options)))
    assert re.search(said, last)
