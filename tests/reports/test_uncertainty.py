"""Intervals and stars count only independent evidence, and a paper is set only against its like."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from study.reports.cells import SCORE_NAMES
from study.reports.figures import confusions, scores
from study.reports.figures.colours import Palette
from study.reports.figures.focus import Focus
from study.reports.formats.writers import FORMATS, as_text
from study.reports.report import tables_of
from study.reports.results import Results
from study.reports.statistics import over_rows_and_seeds
from study.store.merging import merge
from study.store.scores import run_scores
from study.store.writer import open_for_writing
from tests.support import ROOT

KNOWN = ["a", "b", "c"]
LABELS = np.arange(200) % 4 - 1
BERT = "google-bert/bert-base-uncased"


def answers(wrong):
    """Right on all rows but these."""
    predicted = LABELS.copy()
    predicted[list(wrong)] = (predicted[list(wrong)] + 2) % 4 - 1
    return predicted


def write(folder, method, by_seed, rows=None, **columns):
    """`by_seed` has each seed's answers to all rows, and `rows` those that it is scored on."""
    group, names = f"{method}{len(list(folder.glob('runs/*')))}", np.array([*KNOWN, None], object)
    shared = {"dataset": "bot", "known_ratio": 1.0, "labeled_ratio": 1.0, "recipe": "default", "variant": ""}
    shared |= {"own_data": True, "model": "mini", "known_classes": KNOWN, "method": method, "group_id": group}
    with open_for_writing(folder) as store:
        for seed, predicted in enumerate(by_seed):
            own, run_id = np.arange(len(LABELS)) if rows is None else rows[seed], f"{group}-{seed}"
            values = (np.where(predicted < 0, 1.0, -1.0) + np.sin(np.arange(len(LABELS))) / 2)[own]
            found = run_scores(LABELS[own], predicted[own], values, len(KNOWN))
            store.write("runs", run_id, [shared | found | {"run_id": run_id, "seed": seed} | columns])
            judged = zip(own.tolist(), names[LABELS[own]], names[predicted[own]], values, strict=True)
            heads = "row", "label", "predicted", "score"
            store.write("predictions", run_id, [dict(zip(heads, r, strict=True), run_id=run_id) for r in judged])


def lead(folder, score="accuracy", table=None):
    """The cell of adb against clab."""
    comparison = tables_of(Results([folder]), table, scores=[score])[1]
    return next(cell for row in comparison.rows for cell in row.cells if cell.record)


@pytest.mark.parametrize("table", [None, "main"])
@pytest.mark.parametrize("own_data", [True, False])
def test_identical_seeds_are_tested_over_the_rows(tmp_path, table, own_data):
    first, second = answers(range(0, 25)), answers(range(15, 33))
    write(tmp_path, "adb", [first] * 10, own_data=own_data)
    write(tmp_path, "clab", [second] * 10, own_data=own_data)
    cell, differences = lead(tmp_path, table=table), 100.0 * (first == LABELS) - 100.0 * (second == LABELS)
    # 23 rows tell the two apart.
    assert cell.text == "-3.50 [-8.45, +1.45]"
    expected = stats.t.interval(0.95, 22, differences.mean(), stats.sem(differences))
    assert (cell.record["low"], cell.record["high"]) == pytest.approx(expected, abs=0.03)
    text = as_text(tables_of(Results([tmp_path]), table))
    assert "± 0" not in text
    assert "one measurement" in " ".join(text.split())


def test_seeds_that_barely_differ_earn_no_star_and_a_real_lead_does(tmp_path):
    for name, wrong in (("slight", range(0, 25)), ("real", range(0, 70))):
        write(tmp_path / name, "adb", [answers([*wrong, *[100] * (seed % 2)]) for seed in range(10)])
        write(tmp_path / name, "clab", [answers(range(15, 33))] * 10)
    assert [lead(tmp_path / name).record["significant"] for name in ("slight", "real")] == [False, True]


@pytest.mark.parametrize("score", ["accuracy", "f1_all", "f1_known", "f1_unknown", "in_scope_accuracy", "oos_recall"])
def test_folds_that_share_rows_get_the_interval_of_a_plain_loop(tmp_path, score):
    random = np.random.default_rng(0)
    rows = [np.sort(random.permutation(60)[:40]) for _ in range(3)]
    sides = {name: [answers(random.permutation(60)[:15]) for _ in rows] for name in ("adb", "clab")}
    for method, by_seed in sides.items():
        write(tmp_path, method, by_seed, rows, cross_validated=True)

    def leads(without):
        kept = [own[own != without] for own in rows]
        first, second = (
            [run_scores(LABELS[own], p[own], own, 3)[score] for p, own in zip(by_seed, kept, strict=True)]
            for by_seed in sides.values()
        )
        return np.subtract(first, second)

    left_out = np.array([leads(row).mean() for row in np.unique(rows)])
    squares = (left_out - left_out.mean()) ** 2
    of_rows, of_seeds = squares.sum() * (len(squares) - 1) / len(squares), stats.sem(leads(None)) ** 2
    freedom = (of_rows + of_seeds) ** 2 / (of_rows**2 / (squares.sum() ** 2 / sum(squares**2) - 1) + of_seeds**2 / 2)
    expected = stats.t.interval(0.95, freedom, leads(None).mean(), (of_rows + of_seeds) ** 0.5)
    record = lead(tmp_path, score).record
    assert (record["low"], record["high"]) == pytest.approx(expected)


@pytest.mark.parametrize("rows_that_differ", range(1, 10))
def test_a_few_rows_get_a_star_no_sooner_than_in_the_exact_sign_test(rows_that_differ):
    differences = 100.0 * (np.arange(200) < rows_that_differ)
    found = over_rows_and_seeds([differences.mean()] * 10, (differences.sum() - differences) / 199)
    exact = stats.binomtest(0, rows_that_differ).pvalue
    assert found.p is None if rows_that_differ == 1 else exact / 2 < found.p < max(2 * exact, 0.05)
    assert exact < 0.05 or not found.p or found.p > 0.05


def test_the_interval_of_auroc_is_near_the_bootstraps(tmp_path):
    first, second = answers(range(0, 80)), answers(range(60, 90))
    write(tmp_path, "adb", [first] * 2)
    write(tmp_path, "clab", [second] * 2)
    one, other = (series.predictions[0] for series in Results([tmp_path]).series)

    def auroc(run, rows):
        unknown, known = (run.scores[rows][side] for side in (run.labels[rows] < 0, run.labels[rows] >= 0))
        return 100 * (np.sign(unknown[:, None] - known) + 1).mean() / 2

    drawn = np.random.default_rng(0).integers(200, size=(300, 200))
    record, spread = lead(tmp_path, "auroc").record, np.std([auroc(one, rows) - auroc(other, rows) for rows in drawn])
    assert record["high"] - record["mean"] == pytest.approx(2 * spread, rel=0.25)


@pytest.mark.filterwarnings("error")
def test_without_predictions_or_a_difference_nothing_is_tested(tmp_path):
    for name, wrong in (("kept", range(70)), ("same", range(18))):
        write(tmp_path / name, "adb", [answers(wrong)] * 3)
        write(tmp_path / name, "clab", [answers(range(18))] * 3)
    merge([tmp_path / "kept"], tmp_path / "scores", scores_only=True)
    assert [lead(tmp_path / name).text for name in ("scores", "same")] == ["-26.00 (untested)", "+0.00 (untested)"]
    tables = tables_of(Results([tmp_path / "scores"]), None, scores=list(SCORE_NAMES))
    assert {(r["low"], r["high"], r["p"], r["significant"]) for r in tables[1].records()} == {(None, None, None, False)}
    assert "can't be tested" in tables[1].notes[0]
    assert all("untested" in FORMATS[name](tables) for name in ("text", "markdown", "latex", "html"))


def test_folds_are_not_set_against_a_test_split(tmp_path):
    write(tmp_path, "adb", [answers(range(70))] * 3, cross_validated=True)
    write(tmp_path, "clab", [answers(range(18))] * 3)
    (table,) = tables_of(Results([tmp_path]), None)
    assert not any(cell.bold for row in table.rows for cell in row.cells)
    assert "Scores on folds with 30% unknown and on test rows do not compare." in table.notes


def test_figures_count_a_row_once_however_many_seeds_repeat_it(tmp_path):
    for shots in (2, 4):
        write(tmp_path, "adb", [answers(range(40))] * 10, shots=shots)
    results = Results([tmp_path])
    scores.by_shots(figure := Figure(), focus := Focus(results, results.series, "accuracy", Palette(["adb"])))
    (_, low), (_, high) = figure.axes[0].collections[0].get_segments()[0]
    assert (low, high) == pytest.approx(stats.binomtest(160, 200).proportion_ci(method="wilson") * np.array(100), abs=1)
    confusions.most_confused(figure := Figure(), focus)
    assert [bar.get_width() for bar in figure.axes[0].patches] == [10] * 4


@pytest.mark.parametrize(
    ("columns", "is_like"),
    [
        ({}, True),
        ({"model": "all-MiniLM-L6-v2"}, False),
        ({"search_id": "a-0"}, False),
        ({"settings": json.dumps({"boundary": {"keep": 0.8}})}, False),
        ({"settings": json.dumps({"encoder": {"words": 0.2}})}, False),
        ({"settings": json.dumps({"encoder": {"all_rows": True}})}, False),
    ],
)
def test_a_paper_is_subtracted_only_from_its_own_encoder_and_protocol(tmp_path, columns, is_like):
    on_banking = {"dataset": "banking", "known_ratio": 0.25, "own_data": False, "model": BERT}
    write(tmp_path, "clab", [answers(range(40))], **on_banking | columns)
    results = Results([tmp_path], methods=["clab"], renames=["clab=Ours"])
    table, *differences = tables_of(results, "accuracy", published=True)
    assert {row.labels[1]: row.cells[1].text for row in table.rows} == {"Ours": "80.00 (75.87)"}
    assert [each.rows[0].cells[1].text for each in differences] == ["+4.13"] * is_like
    labels = [record["label"] for record in table.records() if record["score"] == "f1_all"]
    assert labels[1:] == ["25%, CLAB, published", *["25%, Ours, difference"] * is_like]


def test_the_committed_study_sets_only_runs_with_their_protocol_against_the_papers():
    tables = tables_of(Results([ROOT / "docs/results"], datasets=["stackoverflow"]), "main", published=True)
    records = [record for table in tables for record in table.records()]
    differences = {(r["recipe"], r["method"], r["score"]): r["mean"] for r in records if r["kind"] == "difference"}
    assert {recipe.partition("[")[0] for recipe, *_ in differences} == {"paper"}
    assert differences["paper", "adb", "f1_all"] == pytest.approx(-1.705, abs=0.005)
    called = {record["label"].split(", ", 1)[1] for record in records if record["kind"] == "published"}
    assert called == {f"{name}, published" for name in ("MSP", "DOC", "OpenMax", "DeepUnk", "ADB", "CLAB")}
