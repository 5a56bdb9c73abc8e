"""How a search ends, how searches are told apart, and their appendix."""

import csv
import io
import json
import shlex
import shutil
import textwrap

import pytest

import study
from study.reports.formats.writers import FORMATS, as_text
from study.reports.report import tables_of
from study.reports.results import Results
from study.reports.searches.gains import gain_of, gains_of
from tests.reports.invented import study_of, trials_of
from tests.reports.test_papers_look import compiled
from tests.support import ROOT, TINY, run_study, stored

OWN = "ce+tests.own_parts:TopLogit"
QUICK = f"--dataset demo --model {TINY} --set encoder.epochs=1 --folds 2 --executor process".split()
WINNER = {"value": 80.0, "metric": "f1", "trials_tried": 20, "fresh_folds": 6, "start_stays": False}


def gained(gain, low, high, **columns):
    return WINNER | {"gain": gain, "gain_low": low, "gain_high": high} | columns


@pytest.mark.parametrize(
    ("winner", "said", "unsaid"),
    [
        (gained(2, 1, 3), "gained 2.00 points of F1 (95% interval +1.00 to +3.00)", "chance"),
        (gained(2, -1, 5), "That may be chance.", "nothing"),
        (gained(2, 1, 3, fresh_folds=0), "folds that chose it", "fresh"),
        (gained(-1, -3, 1, start_stays=True), "gained nothing, so the starting settings stay", "chance"),
        (gained(-1, -3, 1), "gained nothing.", "stay"),
        (gained(2, -1, 5, start_stays=True), "showed no gain", "gained"),
        (gained(None, None, None, start_stays=True), "gained nothing in 20 trials", "interval"),
        (gained(None, None, None), "no gain to measure", "gained"),
        (gained(None, None, None, value=None), "too few sentences", "gained"),
    ],
)
def test_the_sentence_claims_no_more_than_the_folds_show(winner, said, unsaid):
    assert said in gain_of(winner)
    assert unsaid not in gain_of(winner)


def test_several_searches_are_counted_by_what_they_showed():
    winners = [gained(2, 1, 3), gained(4, 1, 7), gained(1, -1, 3), gained(3, -1, 7, start_stays=True)]
    assert gains_of(winners).startswith(
        "Of 4 searches, 2 gained between 2.00 and 4.00 points of F1 with a 95% interval above 0; "
        "1 gained 1.00 points of F1 that may be chance; 1 showed no gain."
    )


@pytest.mark.slow
def test_a_search_prints_at_most_25_lines_and_ends_on_its_gain_and_the_next_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    command = ["search", *QUICK, "--trials", 2, "--seeds", 2]
    assert run_study(*command).returncode == 0
    # On a terminal the progress vanishes, so what stays is what the finished search prints.
    ended = run_study(*command)
    lines = [part for line in (ended.stdout + ended.stderr).splitlines() for part in textwrap.wrap(line, 80) or [""]]
    assert len(lines) <= 25
    assert sum(line.startswith("─") for line in lines) == 1
    assert " ".join(ended.stdout.split()).endswith(gain_of(*stored("studies/demo", "winners")))
    assert lines[-1] == "For more: study report studies/demo --details"
    assert run_study("report").stdout == ended.stdout
    assert "Runners-up" in run_study(*lines[-1].split()[3:]).stdout


def test_a_benchmarks_result_with_the_published_scores_leaves_room_for_the_other_lines():
    results = Results([ROOT / "docs/results"], "default-trial9", ["banking"])
    shown = as_text(tables_of(results, None, details=False))
    assert all(part in " ".join(shown.split()) for part in ("75.87", "BERT-base", "papers' protocol", "95% interval"))
    # The command adds a line before it, and up to three after it.
    assert len(shown.splitlines()) <= 25 - 4


@pytest.fixture
def four_searches(tmp_path):
    trials = trials_of("adb", [50, 60], [1, 1]) + trials_of("clab", [60, 70], [1, 1])
    trials += trials_of("clab", [60, 80], [1, 1], "random") + trials_of("clab", [60, 65], [1, 1], search_seed=2)
    return study_of(tmp_path, trials=trials)


def test_every_heading_and_row_names_what_sets_its_search_apart(four_searches, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    named = [("ADB", "tpe", "0"), ("CLAB", "random", "0"), ("CLAB", "tpe", "0"), ("CLAB", "tpe", "2")]
    titles = [line for line in run_study("trials", four_searches).stdout.splitlines() if line.startswith("Trials")]
    assert titles == [
        "Trials: banking, 25% known, {}, space paper, sampler {}, search seed {}".format(*n) for n in named
    ]
    for details in (False, True):
        table = study.report(four_searches, details=details).tables[0]
        assert [(row.labels[1], *row.labels[3:]) for row in table.rows] == named


def test_the_trials_of_a_method_have_their_sampler_and_search_seed_in_each_format(four_searches, refused):
    def listed(format):
        return run_study("trials", four_searches, "--method", "CLAB", "--format", format).stdout

    expected = [("clab", "random", "race", "0"), ("clab", "tpe", "race", "0"), ("clab", "tpe", "race", "2")]
    in_arrow = study.trials(four_searches, method="clab").to_pylist()
    for trials in (json.loads(listed("json"))["trials"], list(csv.DictReader(io.StringIO(listed("csv")))), in_arrow):
        found = [tuple(str(trial[name]) for name in ("method", "sampler", "pruner", "search_seed")) for trial in trials]
        assert found[::2] == found[1::2] == expected
    assert "There are: adb, clab" in refused(study.trials, four_searches, method="msp")


def test_a_search_among_methods_lists_one_methods_trials_with_one_column_for_it(tmp_path):
    trials = trials_of("clab", [60, 70, 65], [1, 1, 1])
    for trial, method in zip(trials, ("clab", "adb", "clab"), strict=True):
        trial |= dict.fromkeys(("proposal", "params"), json.dumps({"method": method})) | {"method": method}
    listed = study.trials(study_of(tmp_path, trials=trials), method="adb")
    assert listed.select(["number", "method"]).to_pylist() == [{"number": 1, "method": "adb"}]


@pytest.fixture(scope="module")
def ablated(tmp_path_factory):
    """The ablation of a user's detector, with two search seeds and a second ratio that takes the first's training."""
    out = tmp_path_factory.mktemp("ablated")
    table = ["--table", "ablation", "--method", OWN, "--allow-import", "tests.own_parts", "--known-ratio", "0.25,0.5"]
    search = ["--space", "paper", "--trials", 2, "--sampler", "random", "--search-seed", "0,1"]
    ended = run_study("search", *QUICK, *table, *search, "--seeds", 1, "--out", out)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.count("w/o TopLogit") == 2
    assert "12 searches" in ended.stdout
    assert run_study(*shlex.split(ended.stderr.splitlines()[-1])[3:]).stdout.startswith(ended.stdout[:800])
    return out


@pytest.mark.slow
def test_the_appendix_has_what_the_study_stored(ablated):
    records = [record for table in study.report(ablated, table="appendix").tables for record in table.records()]
    for ratio, trial_count in ((0.25, 2), (0.5, 1)):
        trials, winners, runs = (
            [row for row in stored(ablated, table) if (row["method"], row["known_ratio"]) == ("adb", ratio)]
            for table in ("trials", "winners", "runs")
        )
        of_adb = [record for record in records if (record.get("method"), record.get("known_ratio")) == ("adb", ratio)]
        assert {record["score"]: record["mean"] for record in of_adb if record["kind"] == "effort"} == pytest.approx(
            {
                "searches": 2,
                "trials": trial_count,
                "boundary_candidates": 2,
                "search_core_seconds": sum(row["seconds"] * row["cores"] for row in trials + winners),
                "run_core_seconds": sum(run["seconds"] * run["threads"] for run in runs),
            }
        )
        assert {record["sampler"] for record in of_adb} == {"random"}
        choices = {record["setting"]: record for record in of_adb if record["kind"] == "choice"}
        assert {key: choice["range"] for key, choice in choices.items()} == {
            "encoder.learning_rate": "0.0002 to 0.0015, log",
            "boundary.keep": "0.6 to 0.99",
            "boundary.dropout": "false, true",
        }
        kept = {json.loads(winner["params"])["boundary"]["keep"] for winner in winners}
        assert set(map(float, choices["boundary.keep"]["value"].split(" / "))) == kept
    facts = {record["setting"]: record["value"] for record in records if record["kind"] == "environment"}
    assert (facts["processor"], facts["torch"]) == (runs[0]["processor"], json.loads(runs[0]["versions"])["torch"])


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_the_appendix_is_whole_in_every_format(ablated, format):
    shown = FORMATS[format](study.report(ablated, table="appendix").tables)
    assert all(part in shown for part in ("random", "0.0002 to 0.0015", "TopLogit", "torch", "core-seconds"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_appendix_the_budget_and_the_ablation_compile_in_a_paper(ablated, tmp_path):
    tables = [str(study.report(ablated, table=name, format="latex")) for name in ("ablation", "budget", "appendix")]
    assert compiled("".join(tables), tmp_path)[1] >= 7


@pytest.mark.parametrize("release", ["format1/study", "format2/studies/auto", "format3/studies/search"])
def test_an_older_study_has_an_appendix(release):
    shown = str(study.report(ROOT / "tests/releases" / release, table="appendix"))
    assert all(part in shown for part in ("tpe", "not recorded", "torch"))
