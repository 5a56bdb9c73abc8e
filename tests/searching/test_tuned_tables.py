"""`study search --table`, and the two protocols of tuning."""

import json
import random
import shutil

import pytest
from sklearn.metrics import f1_score

import study
from search_spaces.loader import load
from search_spaces.space import RecipeContext
from study.data.loading import load_dataset
from study.data.protocols import protocol_of
from study.data.split import labels_of
from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.operations.dry_run import dry_run
from study.operations.planning import make_plan
from study.reports.statistics import holm
from study.requests import RunRequest, SearchRequest
from study.tables import TABLES
from tests.support import TINY, demo_rows, predictions_by_run, stored, work_here, write_csv
from trainers.common.hardware import Hardware
from trainers.settings import Settings

pytestmark = pytest.mark.slow

OWN_METHOD = "ce+tests.own_parts:TopLogit"
QUICK = {"space": "paper", "trials": 2, "folds": 2, "seeds": 2, "set": {"encoder.epochs": 1}, "model": TINY}
BOTH = {"tune_on": "held-out,open-dev"}
TABLE = QUICK | BOTH | {"table": "main", "dataset": "demo", "known_ratio": "0.25,0.5"}
TABLE |= {"method": f"msp,adb,clab,{OWN_METHOD}", "allow_import": "tests.own_parts"}


def plan_of(**options):
    return make_plan(SearchRequest.of(options))


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A small table that was tuned in both ways. Don't change it."""
    work_here(**TABLE, out=(out := tmp_path_factory.mktemp("tuned") / "study"))
    return out


def settings_by_cell(folder, section):
    runs = stored(folder, "runs")
    cell_of = lambda run: (run["method"], run["known_ratio"], run["tuned_on"], run["seed"])  # noqa: E731
    return {cell_of(run): json.loads(run["settings"])[section] for run in runs}


def test_each_cell_has_its_seeds_in_both_protocols(tuned):
    assert set(settings_by_cell(tuned, "encoder")) == {
        (method, ratio, tuned_on, seed)
        for method in ("msp", "adb", "clab", OWN_METHOD)
        for ratio in (0.25, 0.5)
        for tuned_on in ("held-out", "open-dev")
        for seed in (0, 1)
    }
    assert {row["tuned_on"] for table in ("trials", "winners") for row in stored(tuned, table)} == {"held-out"}


def test_a_training_is_chosen_once_for_each_loss_and_a_users_method_gets_as_many_trials(tuned):
    proposing = [trial for trial in stored(tuned, "trials") if json.loads(trial["proposal"])]
    tried = sorted((trial["method"], trial["known_ratio"], trial["number"]) for trial in proposing)
    assert tried == [(method, 0.25, number) for method in ("adb", OWN_METHOD, "clab") for number in (0, 1)]
    won = {w["method"]: json.loads(w["params"])["encoder"] for w in stored(tuned, "winners") if w["trials_asked"] == 2}
    for (method, *_), encoder in settings_by_cell(tuned, "encoder").items():
        assert encoder == won["adb" if method == "msp" else method]


def test_held_out_sets_one_boundary_for_a_cell_and_open_dev_one_for_each_seed(tuned):
    boundaries = settings_by_cell(tuned, "boundary")
    assert boundaries["adb", 0.5, "held-out", 0] == boundaries["adb", 0.5, "held-out", 1]
    assert boundaries["adb", 0.5, "held-out", 0] != boundaries["adb", 0.25, "held-out", 0]
    assert boundaries["adb", 0.5, "open-dev", 0] != boundaries["adb", 0.5, "open-dev", 1]


def test_open_dev_takes_the_boundary_that_scikit_learn_finds_best_on_all_dev_rows(tmp_path):
    scales = [0.8, 1.0, 1.2, 1.5, 2.0]
    changes = {"encoder.learning_rate": 5e-4, "encoder.epochs": 1, "boundary.keep": None, "boundary.dropout": False}
    options = QUICK | {"dataset": "demo", "method": "adb", "tune_on": "open-dev", "out": tmp_path}
    options["set"] = changes | {"boundary.scale": {"choices": scales}}
    work_here(**options)
    plan = plan_of(**options)
    workbench, demo = Workbench(plan.inputs, Hardware.of("cpu")), plan.inputs.datasets["demo"]
    for run in stored(tmp_path, "runs"):
        chosen = Settings.model_validate_json(run["settings"])
        split = protocol_of(demo, plan.searches[0].place, run["seed"], chosen).split
        f1_by_scale = {}
        for scale in scales:
            boundary = chosen.boundary.model_copy(update={"scale": scale})
            model = fit(chosen.model_copy(update={"boundary": boundary}), split, run["seed"], workbench)
            verdict = model.boundary.judge(model.featurizer.stored_features([row.text for row in demo.dev]))
            f1_by_scale[scale] = f1_score(labels_of(demo.dev, split.intents), verdict.predicted, average="macro")
        assert len(set(f1_by_scale.values())) > 2
        assert f1_by_scale[chosen.boundary.scale] == pytest.approx(max(f1_by_scale.values()))


def searched_on_copy(folder, spoil):
    """Tune ADB on a copy of the demo in which `spoil` has changed some splits' rows."""
    for split, rows in load_dataset("demo").splits():
        write_csv(folder / "bot" / f"{split}.csv", spoil(split, [row[:2] for row in rows]))
    options = QUICK | BOTH | {"table": "main", "known_ratio": 0.5, "method": "adb", "seeds": 1}
    work_here(**options, dataset=folder / "bot", out=folder / "study")
    runs = {run["tuned_on"]: run for run in stored(folder / "study", "runs")}
    rows = stored(folder / "study", "predictions")
    scores = {kind: [row["score"] for row in rows if row["run_id"] == run["run_id"]] for kind, run in runs.items()}
    return runs, scores


@pytest.fixture(scope="module")
def on_clean_copy(tmp_path_factory):
    return searched_on_copy(tmp_path_factory.mktemp("clean"), lambda split, rows: rows)


def test_neither_protocol_reads_a_test_label(tmp_path, on_clean_copy):
    def with_shuffled_test_labels(split, rows):
        texts, labels = zip(*rows, strict=True)
        shuffled = random.Random(0).sample(labels, len(labels))
        return list(zip(texts, shuffled, strict=True)) if split == "test" else rows

    (clean, clean_scores), (spoilt, spoilt_scores) = (
        on_clean_copy,
        searched_on_copy(tmp_path, with_shuffled_test_labels),
    )
    for tuned_on in ("held-out", "open-dev"):
        assert spoilt[tuned_on]["settings"] == clean[tuned_on]["settings"]
        assert spoilt_scores[tuned_on] == clean_scores[tuned_on]
        assert spoilt[tuned_on]["f1_all"] < clean[tuned_on]["f1_all"] / 2


def test_dev_rows_of_unknown_intents_move_only_the_open_dev_boundary(tmp_path, on_clean_copy):
    clean, _ = on_clean_copy
    known = clean["held-out"]["known_classes"]
    lookalikes = iter([f"{row.text} ok" for row in load_dataset("demo").train if row.label in known])

    def with_unknown_rows_that_look_known(split, rows):
        return [(next(lookalikes) if split == "dev" and label not in known else text, label) for text, label in rows]

    changed, _ = searched_on_copy(tmp_path, with_unknown_rows_that_look_known)
    before, after = (json.loads(runs["open-dev"]["settings"]) for runs in (clean, changed))
    assert changed["held-out"]["settings"] == clean["held-out"]["settings"]
    assert after["encoder"] == before["encoder"]
    assert after["boundary"] != before["boundary"]


def test_tuned_rows_form_one_table_and_each_says_how_it_was_tuned(tuned):
    (scores,) = study.report(tuned, table="main").tables
    assert [row.labels for row in scores.rows] == [
        (f"{ratio}, {tuned_on}", method)
        for ratio in ("25%", "50%")
        for tuned_on in ("held-out", "open-dev")
        for method in ("MSP", "ADB", "CLAB", OWN_METHOD)
    ]
    assert all(row.labels[0].endswith(cell.record["tuned_on"]) for row in scores.rows for cell in row.cells)


def test_the_best_of_each_protocol_is_bold(tuned):
    (scores,) = study.report(tuned, table="main").tables
    for block in {row.labels[0] for row in scores.rows}:
        rivals = [row.cells[0] for row in scores.rows if row.labels[0] == block]
        assert [cell for cell in rivals if cell.bold] == [max(rivals, key=lambda cell: cell.record["mean"])]


@pytest.mark.parametrize("table", ["main", None])
def test_a_row_is_tested_only_against_one_that_was_tuned_alike(tuned, table):
    records = [record for each in study.report(tuned, table=table, details=True).tables for record in each.records()]
    means = {
        (r["method"], r["known_ratio"], r["tuned_on"]): r["mean"]
        for r in records
        if (r["kind"], r["score"]) == ("measured", "f1_all")
    }
    comparisons = [record for record in records if record["kind"] == "comparison"]
    assert len(comparisons) == 12
    for record in comparisons:
        cell = record["known_ratio"], record["tuned_on"]
        assert record["mean"] == pytest.approx(means[record["method"], *cell] - means["clab", *cell])


def test_a_tables_tests_are_one_family(tuned):
    records = study.report(tuned, table="main", details=True).tables[1].records()
    assert [record["p_holm"] for record in records] == pytest.approx(holm([record["p"] for record in records]))


def test_a_sweep_and_an_earlier_winner_stay_out_of_the_tuned_table(tuned, tmp_path):
    out = shutil.copytree(tuned, tmp_path / "study")
    before = study.report(out, table="main").tables[0]
    frozen = {"encoder.epochs": 0, "encoder.trained_layers": 0}
    work_here(dataset="demo", method="adb", seeds=1, set=frozen, sweep={"boundary.keep": [0.7, 0.9]}, out=out)
    assert study.report(out, table="main").tables[0] == before
    work_here(**TABLE | {"method": "adb", "trials": 1, "tune_on": "held-out"}, out=out)
    after = study.report(out, table="main").tables[0]
    assert [row.labels for row in after.rows] == [row.labels for row in before.rows]
    latest = study.results(out).to_pylist()
    first_trials = {run["f1_all"] for run in latest if run["recipe"].endswith("-trial0") and run["method"] == "adb"}
    (shown,) = (row.cells[0].record for row in after.rows if row.labels == ("50%, held-out", "ADB"))
    assert any((one + other) / 2 == pytest.approx(shown["mean"]) for one in first_trials for other in first_trials)


def test_one_cell_gives_the_runs_that_the_whole_table_has(tuned, tmp_path):
    work_here(**TABLE | {"method": "msp", "known_ratio": 0.5}, out=tmp_path, stop_after=11)
    work_here(**TABLE | {"method": "msp", "known_ratio": 0.5}, out=tmp_path)
    whole = {run["run_id"]: run["f1_all"] for run in stored(tuned, "runs")}
    alone = {run["run_id"]: run["f1_all"] for run in stored(tmp_path, "runs")}
    assert len(alone) == 4
    assert alone.items() <= whole.items()
    assert [row.labels[1] for row in study.report(tmp_path, table="main").tables[0].rows] == ["MSP", "MSP"]


def test_a_finished_table_has_nothing_left_to_do(tuned, tmp_path):
    out = shutil.copytree(tuned, tmp_path / "study")
    assert list(dry_run(plan_of(**TABLE, out=out))) == [f"Nothing is missing in {out}."]
    assert work_here(**TABLE, out=out) == 0


def test_an_open_dev_run_exports_the_model_that_was_scored(tuned, tmp_path):
    (run,) = (
        run
        for run in stored(tuned, "runs")
        if (run["method"], run["known_ratio"], run["tuned_on"], run["seed"]) == ("clab", 0.5, "open-dev", 1)
    )
    model = study.export(tuned, tmp_path / "model", method="clab", known_ratio=0.5, seed=1, recipe=run["recipe"])
    assert model.settings.boundary == Settings.model_validate_json(run["settings"]).boundary
    assert "Trained again" not in (tmp_path / "model/README.md").read_text()


def test_a_tables_variants_are_tuned_apart_and_shown_in_their_own_lines(tmp_path):
    options = QUICK | {"table": "contrastive", "dataset": "demo", "known_ratio": 0.25, "trials": 1, "seeds": 1}
    work_here(**options | {"method": "ce+adbes,kcl+adbes"}, out=tmp_path)
    assert {json.loads(run["settings"])["encoder"]["batches"] for run in stored(tmp_path, "runs")} == {"sampled"}
    table = study.report(tmp_path, table="contrastive").tables[0]
    assert [row.labels[1] for row in table.rows] == ["ADBES", "KCL+ADBES"]
    searches = plan_of(**options | {"table": "positives"}, out=tmp_path).searches
    assert [search.space.start.encoder.positives for search in searches] == list(range(1, 11))
    assert not any("encoder.positives" in search.space.branches[0].ranges for search in searches)


@pytest.mark.parametrize("method", [line.method for name in ("main", "ablation") for line in TABLES[name].lines])
def test_the_paper_space_keeps_the_papers_model(method):
    (branch,) = load("paper", "space").branches(RecipeContext("banking", 0.25), method)
    for settings in branch.corners():
        encoder = settings.encoder
        assert (settings.method, settings.model) == (method, "google-bert/bert-base-uncased")
        assert (encoder.trained_layers, encoder.head, encoder.all_rows) == (1, "relu", False)
        assert (encoder.views, encoder.words, encoder.characters) == ([], 0, 0)
    assert {"encoder.learning_rate", "encoder.epochs"} <= branch.ranges.keys()
    assert all(span.holds(branch.values[key]) for key, span in branch.section("encoder").items())
    assert ("boundary.keep" in branch.ranges) != ("boundary.eta" in branch.ranges)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"known_ratio": 1, "tune_on": "open-dev"}, "--known-ratio below 1"),
        ({"tune_on": "open-dev", "set": {"encoder.all_rows": True}}, "without encoder.all_rows"),
        ({"tune_on": "test"}, "'held-out' or 'open-dev'"),
        ({"table": "datasets"}, "no method to tune"),
        ({"table": "ablation", "method": "msp"}, "no line for msp"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_work(refused, tmp_path, options, cause):
    assert cause in refused(plan_of, **QUICK | {"dataset": "demo", "out": tmp_path} | options)


def test_a_copy_of_a_benchmark_scores_as_the_benchmark_does(tmp_path):
    for split, rows in load_dataset("demo").splits():
        write_csv(tmp_path / "copy" / f"{split}.csv", [row[:2] for row in rows])
    for name, dataset in {"built in": "demo", "copied": tmp_path / "copy"}.items():
        work_here(dataset=dataset, known_ratio=0.5, seeds=1, trials=1, set={"encoder.epochs": 1}, out=tmp_path / name)
    (original,), (copied,) = (stored(tmp_path / name, "winners") for name in ("built in", "copied"))
    assert copied["params"] == original["params"]
    assert copied["value"] == original["value"]
    assert predictions_by_run(tmp_path / "copied") == predictions_by_run(tmp_path / "built in")


def test_a_users_file_is_a_bots_only_where_all_its_intents_are_known(tmp_path):
    file = write_csv(tmp_path / "bot.csv", demo_rows(8))
    plan = make_plan(RunRequest.of({"dataset": file, "known_ratio": "0.5,1", "seeds": 1, "model": TINY}))
    assert [run.settings.method for run in plan.runs] == ["clab", "kccl+neighbours"]
