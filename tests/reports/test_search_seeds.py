"""With several search seeds, a cell is one row, with the search's spread beside that of the runs."""

import csv
import io
import statistics

import pytest
from scipy import stats

import study
from study.searching.definition.search import ANY_METHOD
from tests.reports.invented import study_of, tuned_runs
from tests.reports.test_uncertainty import answers, lead, write

CLAB = [[80, 70, 75, 85], [84, 71, 79, 86], [78, 69, 70, 83]]
ADB = [[78, 68, 72, 84], [77, 69, 71, 80], [79, 64, 73, 82]]


def runs_of(method, by_search_seed, **columns):
    return [run for seed, scores in enumerate(by_search_seed) for run in tuned_runs(method, scores, seed, **columns)]


def by_seed(by_search_seed):
    return [statistics.mean(scores) for scores in zip(*by_search_seed, strict=True)]


@pytest.fixture
def folder(tmp_path):
    return study_of(tmp_path, runs_of("clab", CLAB) + runs_of("adb", ADB))


@pytest.mark.parametrize("table", [None, "main"])
def test_a_cell_has_the_mean_of_all_search_seeds_and_both_spreads(folder, table):
    rows = csv.DictReader(io.StringIO(str(study.report(folder, table=table, scores="f1_all", format="csv"))))
    (clab,) = (row for row in rows if (row["kind"], row["method"]) == ("measured", "clab"))
    of_runs, of_search = statistics.stdev(by_seed(CLAB)), statistics.stdev(map(statistics.mean, CLAB))
    found = [float(clab[column]) for column in ("mean", "std", "seeds", "search_std", "search_seeds")]
    assert found == pytest.approx([77.5, of_runs, 4, of_search, 3])
    shown = " ".join(str(study.report(folder, table=table, scores="f1_all")).split())
    assert f"77.50 ± {of_runs:.2f} [±{of_search:.2f}]" in shown
    assert "between the search seeds' means" in shown


@pytest.mark.parametrize("table", [None, "main"])
def test_the_test_counts_each_seed_once(folder, table):
    (record,) = study.report(folder, table=table, details=True).tables[1].records()
    assert (record["seeds"], record["p"]) == pytest.approx((4, stats.ttest_rel(by_seed(ADB), by_seed(CLAB)).pvalue))


def test_search_seeds_that_share_their_test_rows_add_no_evidence(tmp_path):
    for name, search_seeds in (("one", 1), ("three", 3)):
        for method, wrong in (("adb", range(25)), ("clab", range(15, 33))):
            for seed in range(search_seeds):
                search = {"search_id": f"{method}{seed}-0", "search_seed": seed, "recipe": f"auto-search{seed}-trial0"}
                write(tmp_path / name, method, [answers(wrong)] * 2, **search)
    assert lead(tmp_path / "three").record["search_seeds"] == 3
    assert lead(tmp_path / "three").text == lead(tmp_path / "one").text == "-3.50 [-8.45, +1.45]"


def test_only_the_seeds_that_all_searches_have_run_count(tmp_path):
    table = study.report(study_of(tmp_path, runs_of("clab", [[80, 70, 10], [84, 72]])), table="main").tables[0]
    assert table.rows[0].cells[0].text == "76.50 ± 7.78 [±2.12] (2/3)"


def test_each_intents_f1_is_the_mean_too_and_the_rows_name_chooses_it(folder):
    tables = study.report(folder, recipe="paper-searches", method="clab", scores="f1_by_class").tables
    assert tables[-1].rows[0].cells[0].record["mean"] == pytest.approx(77.5)


def test_search_seeds_that_chose_different_methods_are_one_row_that_says_so(tmp_path):
    runs = tuned_runs("clab", [80, 70]) + tuned_runs("adb", [60, 50], search_seed=1)
    entries = {run["search_id"]: {"method": ANY_METHOD} for run in runs}
    (table,) = study.report(study_of(tmp_path, runs, searches=entries)).tables
    assert (table.rows[0].labels, table.rows[0].cells[0].value) == (("any method",), "65.00")
    assert "different winners: ADB on bert-base-uncased, CLAB on bert-base-uncased" in " ".join(table.notes)
    assert "any method" in str(study.report(tmp_path, table="main", format="html"))
