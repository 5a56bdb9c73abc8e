"""Choosing, naming and scoring a report's rows."""

import shutil

import pytest
from sklearn.metrics import roc_auc_score

import study
from study.reports.figures import lettering, searches
from study.reports.figures.colours import Palette
from study.reports.formats.writers import as_html, as_text
from study.reports.provenance import provenance
from study.reports.report import score_names, tables_of
from study.reports.results import Results
from study.store.merging import merge
from study.store.writer import open_for_writing
from tests.releases.release1 import FORMAT1
from tests.support import ROOT, stored

OWN, LONG = "ce+mine:Energy", "default[encoder.epochs=3,encoder.prompt=a, b: {}]"
ROWS = {
    ("msp", LONG.format("")): 50,
    ("adb", LONG.format("")): 70,
    ("kccl+adb", LONG.format("")): 72,
    (OWN, LONG.format(",encoder.words=0.1")): 80,
    (OWN, LONG.format(",encoder.words=0.2")): 90,
}


@pytest.fixture
def folder(tmp_path):
    with open_for_writing(tmp_path) as store:
        for (method, recipe), value in ROWS.items():
            for seed in range(3):
                run = {"dataset": "banking", "known_ratio": 0.25, "labeled_ratio": 1.0, "variant": "", "model": "mini"}
                run |= {"run_id": f"{value}-{seed}", "group_id": str(value), "method": method, "recipe": recipe}
                run |= {"seed": seed, "known_classes": ["a", "bc"[seed % 2]], "f1_by_class": [value, seed]}
                store.write(
                    "runs", run["run_id"], [run | dict.fromkeys(("f1_all", "fpr95"), value + seed * value / 50)]
                )
    # So the names are read as release 2 stored them.
    (tmp_path / "study.json").write_text('{"format": 1}')
    return tmp_path


def labels(table):
    return [row.labels[1] for row in table.rows]


def test_a_users_method_stands_beside_the_baselines_with_only_what_differs(folder):
    scores, comparison = tables_of(Results([folder]), "main")
    assert labels(scores) == [
        "MSP",
        "DOC",
        "OpenMax",
        "DeepUnk",
        "ADB",
        "CLAB",
        f"{OWN}, words=0.1",
        f"{OWN}, words=0.2",
    ]
    assert comparison.title.startswith("Difference from ADB")
    assert comparison.rows[-1].cells[0].record["mean"] > 20


def test_rows_are_chosen_by_method_and_recipe_and_renamed(folder):
    recipes, renames = f"default[words=0.2],{LONG.format('')}", [f"{OWN}=Ours", "ADB=K=1"]
    results = Results([folder], recipes, methods=["adb", "kccl+adb", OWN], renames=renames)
    scores, comparison = tables_of(results, "main", against="k=1")
    assert labels(scores) == ["K=1", "Ours, words=0.2", "KCCL+ADB"] == ["K=1", *labels(comparison)]
    assert {record["method"] for record in scores.records()} == {"adb", "kccl+adb", OWN}


def test_a_short_recipe_keeps_each_methods_rows_and_a_whole_label_can_be_renamed(folder):
    results = Results([folder], "default", methods=["adb", OWN], renames=[f"{OWN}, words=0.2=Ours"])
    assert labels(tables_of(results, "main")[0]) == ["ADB", f"{OWN}, words=0.1", "Ours"]


def test_what_names_nothing_is_refused_with_what_there_is(folder, refused):
    assert "There are: adb" in refused(Results, [folder], methods=["clab"])
    assert "No run has the recipe 'default[words=3]'" in refused(Results, [folder], "default[words=3]")
    assert "names no row" in refused(tables_of, Results([folder], renames=["clab=x"]), None)
    assert "OLD=NEW" in refused(Results, [folder], renames=["clab"])
    assert "Did you mean 'auroc'" in refused(score_names, ["auc"])


@pytest.mark.parametrize("table", [None, "main"])
def test_chosen_scores_have_paired_tests_and_the_lowest_fpr95_is_best(folder, table):
    chosen = score_names(["F1", "FPR95", "f1-by-class"])
    scores, comparison, by_class = tables_of(Results([folder], methods=["msp", "adb"]), table, scores=chosen)
    assert {(r.cells[i].record["method"], i) for r in scores.rows for i in (0, 1) if r.cells[i].bold} == {
        ("adb", 0),
        ("msp", 1),
    }
    assert [record["score"] for record in comparison.records() if record["significant"]] == ["f1_all", "fpr95"]
    assert [row.cells[0].text for row in by_class.rows[:3]] == ["70.00 (3)", "1.00 ± 1.41 (2)", "1.00 (1)"]


def test_release_1s_runs_get_the_new_scores_from_their_predictions(tmp_path):
    folder = shutil.copytree(FORMAT1 / "stopped/default-recipe", tmp_path / "old")
    with open_for_writing(folder) as store:
        (run,), rows = store.records("runs"), store.records("predictions")
        # Its own test rows are all in scope.
        store.write("predictions", run["run_id"], rows := [row | {"label": None} for row in rows[:2]] + rows[2:])
    expected = pytest.approx(100 * roc_auc_score([r["label"] is None for r in rows], [r["score"] for r in rows]))
    assert tables_of(Results([folder]), None, scores=["auroc"])[0].records()[0]["mean"] == expected
    merge([folder], tmp_path / "scores", scores_only=True)
    assert study.results(folder)["auroc"][0].as_py() == stored(tmp_path / "scores", "runs")[0]["auroc"] == expected


def test_runs_that_kept_no_predictions_say_so():
    results = Results([ROOT / "docs/results"], "default", ["banking"], [0.25], methods=["msp"])
    assert "n/a" in (text := as_text(tables_of(results, None, scores=["auroc"])))
    assert "predictions" in text


def test_the_page_lists_each_rows_settings_and_versions():
    (series,) = Results([FORMAT1 / "study"]).series
    page = as_html([], rows=[provenance(series)])
    assert "<dt>torch</dt><dd>2." in page
    assert "<dt>encoder.learning_rate</dt>" in page
    assert "boundary.sigmas" not in page


def test_long_names_leave_a_plot_its_room_and_stay_inside_the_figure():
    from matplotlib.figure import Figure

    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.barh([0], [1], tick_label=[lettering.short("退款" * 60)])
    lettering.legend_below(
        figure, [axes.plot([0, n])[0] for n in range(10)], [f"{n}" + "long," * 40 for n in range(10)]
    )
    lettering.choose_fonts(figure)
    figure.draw_without_rendering()
    assert min(axes.bbox.width, axes.bbox.height) / figure.dpi > 2.5
    assert all(figure.bbox.contains(*corner) for corner in figure.legends[0].get_window_extent().corners())


@pytest.mark.filterwarnings("error")
def test_no_character_is_drawn_as_a_box():
    from matplotlib.figure import Figure

    figure = Figure()
    figure.suptitle(title := lettering.wrapped("退款 é \U0010fffd", 5))
    lettering.choose_fonts(figure)
    figure.draw_without_rendering()
    assert title.endswith("é U+10FFFD")


def test_no_pruned_trial_lies_above_the_best_so_far():
    from matplotlib.figure import Figure

    trials = [
        {"method": "clab", "number": number, "state": state, "rankings": rankings}
        for number, (state, rankings) in enumerate([("COMPLETE", [90, 85, 80]), ("PRUNED", [91, 83])])
    ]
    searches.history(figure := Figure(), searches.Drawn(trials, "a search", Palette(["clab"])))
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 78]]
