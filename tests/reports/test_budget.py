"""Score against budget, checked against plain loops."""

import json
from itertools import combinations, permutations
from statistics import mean

import numpy as np
import pytest
from matplotlib.figure import Figure

import study
from study.reports.figures.budget import by_budget
from study.reports.figures.colours import Palette
from study.reports.results import Results
from study.reports.searches.expected_best import expected_maximum
from tests.reports.invented import study_of, trials_of, tuned_runs


def best_by(folder, unit, **options):
    """Return the scores in the JSON report by method, sampler and budget."""
    tables = json.loads(str(study.report(folder, table="budget", format="json", **options)))["tables"]
    cells = [cell for table in tables for cell in table["cells"] if unit in cell]
    return {(cell["method"], cell["sampler"], cell[unit]): cell["mean"] for cell in cells}


@pytest.mark.parametrize("draws", range(1, 8))
def test_the_closed_form_is_the_mean_over_all_choices(draws):
    scores = [71.0, 64.5, 80.25, 71.0, 55.0, 79.0, 60.0]
    assert expected_maximum(scores, draws) == pytest.approx(mean(map(max, combinations(scores, draws))))


def test_the_closed_form_takes_thousands_of_trials():
    # The best of n of the numbers 1 to N is n (N + 1) / (n + 1) on average.
    assert expected_maximum(range(1, 2001), 1000) == pytest.approx(1000 * 2001 / 1001)


def test_random_trials_count_in_every_order_after_the_start(tmp_path):
    trials = trials_of("clab", [70, 60, 80, None, [75]], [2, 1, 1, 1, 1], "random", cores=2)
    # The failed trial can't be the best, and the pruned one trailed the best by 5 on its fold.
    draws = [60, 80, 0, 75]
    expected = {n: mean(max([70, *order[: n - 1]]) for order in permutations(draws)) for n in range(1, 6)}
    folder = study_of(tmp_path, trials=trials)
    assert best_by(folder, "trials") == pytest.approx({("clab", "random", n): expected[n] for n in (1, 2, 5)})
    paid_for = {5: 1, 10: 4, 20: 5}
    by_cost = {("clab", "random", cost): expected[n] for cost, n in paid_for.items()}
    assert best_by(folder, "core_seconds") == pytest.approx(by_cost)


def test_an_adaptive_sampler_has_the_best_so_far_of_each_search_seed(tmp_path):
    scores = [[60, 70, [90], 65, 75], [50, None, 80, 55, 60]]
    seconds = [[1, 1, 4, 1, 9], [2, 1, 1, 3, 1]]
    trials = [trial for seed in (0, 1) for trial in trials_of("adb", scores[seed], seconds[seed], search_seed=seed)]
    folder = study_of(tmp_path, trials=trials)

    def best_of_first(seed, count):
        return max(score for score in scores[seed][:count] if isinstance(score, int))

    by_trials = {("adb", "tpe", n): mean(best_of_first(seed, n) for seed in (0, 1)) for n in (1, 2, 5)}
    assert best_by(folder, "trials") == by_trials
    by_cost = {}
    for cost in (2, 5, 10, 20):
        counts = [max(n for n in range(6) if sum(seconds[seed][:n]) <= cost) for seed in (0, 1)]
        by_cost["adb", "tpe", cost] = mean(map(best_of_first, (0, 1), counts))
    assert best_by(folder, "core_seconds") == by_cost


@pytest.fixture
def four_searches(tmp_path):
    trials = trials_of("adb", [50, 60], [1, 1]) + trials_of("clab", [60, 70], [1, 1])
    trials += trials_of("clab", [60, 80], [1, 1], "random") + trials_of("clab", [60, 65], [1, 1], pruner="asha")
    return study_of(tmp_path / "study", trials=trials)


def test_each_method_sampler_and_pruner_has_a_line_that_says_how_it_was_estimated(four_searches):
    assert [row.labels[1:] for row in study.report(four_searches, table="budget").tables[0].rows] == [
        ("ADB", "tpe", "race", "best so far"),
        ("CLAB", "random", "race", "expected"),
        ("CLAB", "tpe", "asha", "best so far"),
        ("CLAB", "tpe", "race", "best so far"),
    ]
    assert {method for method, *_ in best_by(four_searches, "trials", method="adb")} == {"adb"}


def test_the_figure_has_the_tables_numbers_and_one_colour_for_a_method(four_searches, tmp_path):
    by_budget(figure := Figure(), Results([four_searches]).trials_by_search(), Palette([]), str)
    adb, *of_clab = figure.axes[0].lines
    assert np.array([line.get_ydata() for line in (adb, *of_clab)])[:, 1].tolist() == [60, 80, 65, 70]
    assert {line.get_color() for line in of_clab} == {Palette([]).colour("clab")} != {adb.get_color()}
    assert len({line.get_linestyle() for line in of_clab}) == 3
    study.report(four_searches, table="budget", figures=tmp_path / "figures")
    assert {path.name for path in (tmp_path / "figures").glob("[!.]*")} == {"search-budget.png", "search-budget.pdf"}


def test_a_study_without_trials_to_compare_is_refused(tmp_path, refused):
    folder = study_of(tmp_path, tuned_runs("adb", [70]), trials=trials_of("adb", [50], [1]))
    assert "two trials or more" in refused(study.report, folder, table="budget")
    assert "Did you mean 'budget'" in refused(study.report, folder, table="budgets")
