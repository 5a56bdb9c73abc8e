"""What a command says of its progress: in a pipe, on a terminal, in its log and in `study status`."""

import io
import math
import re

import pytest
from rich.console import Console

from study.execute.progress import Counts, Phase, Progress
from study.operations import driver
from tests.support import ROOT, TINY, run_study, work_here

QUICK = {"dataset": "demo", "method": "ce+kernel", "folds": 2, "trials": 2, "seeds": 2, "space": "frozen"}


@pytest.fixture
def lines_of(monkeypatch):
    """Give the lines that some work prints to a pipe, if so many seconds must pass between two of one phase."""

    def lines(seconds, **options):
        pipe, queue_for = io.StringIO(), driver.queue_for
        with monkeypatch.context() as patch:
            patch.setattr("study.execute.progress._SECONDS_BETWEEN_LINES", seconds)
            console = Console(file=pipe, force_interactive=False)
            patch.setattr(driver, "queue_for", lambda plan, store, _, stop: queue_for(plan, store, console, stop))
            work_here(**options)
        return [re.sub(r", (about|up to) \S+ \w+ left$", "", line) for line in pipe.getvalue().splitlines()]

    return lines


def test_a_pipe_gets_a_line_for_each_phase_and_the_log_one_for_each_job(tmp_path, monkeypatch):
    monkeypatch.setattr("study.execute.progress._SECONDS_BETWEEN_LINES", math.inf)
    options = [word for name, value in QUICK.items() for word in (f"--{name}", value)]
    ended = run_study("search", *options, "--model", TINY, "--executor", "process", "--out", tmp_path)
    assert re.findall(r"^([\w ]+): (?:trial |seed )?(\d+) of \d", ended.stderr, re.MULTILINE) == [
        ("Trying settings", "1"),
        ("Checking the best trial on new folds", "1"),
        ("Running the winner", "1"),
    ]
    assert "of the search" not in ended.stderr
    log = (tmp_path / "study.log").read_text()
    assert re.findall(r"(Trial|fresh fold|Seed) (\d) of", log)[:3] == [
        ("Trial", "0"),
        ("Trial", "1"),
        ("fresh fold", "1"),
    ]
    assert re.findall(r"Seed (\d) of .*: F1 \d", log) == ["0", "1"]
    assert "Progress: 2 of 2 trials and 2 of 2 runs done; " in run_study("status", tmp_path).stdout


def test_the_line_moves_in_every_phase_of_a_search(lines_of, tmp_path):
    shown = "\n".join(lines_of(0, out=tmp_path, **QUICK))
    assert re.search(r"^Trying settings: trial 2 of 2, best so far \d+\.\d$", shown, re.MULTILINE)
    folds = re.findall(r"^Checking the best trial on new folds: (\d+) of (\d+)$", shown, re.MULTILINE)
    assert len(folds) >= 4
    assert folds == [(str(fold + 1), str(len(folds))) for fold in range(len(folds))]
    assert shown.endswith("Running the winner: seed 1 of 2\nRunning the winner: seed 2 of 2")


def test_status_names_the_phase_in_which_a_search_was_stopped(tmp_path):
    work_here(out=tmp_path, stop_after=4, **QUICK)
    shown = run_study("status", tmp_path).stdout
    assert "stopped before its end" in shown
    assert "Progress: Trying settings: trial 2 of 2, best so far " in shown
    assert re.search(r"Best trials on demo.*: trial 0 \(\d+\.\d\)\n", shown)


def test_a_time_limit_leaves_the_number_of_trials_open(lines_of, tmp_path):
    options = QUICK | {"trials": None, "time": "1h"}
    assert "Trying settings: trial 1" in lines_of(0, out=tmp_path, stop_after=0, **options)


def test_a_short_search_counts_the_encoders_that_it_trains_first(lines_of, bot_file, tmp_path):
    shown = lines_of(0, dataset=bot_file, space="auto", set={"encoder.steps": 2}, out=tmp_path / "out", stop_after=1)
    assert [line for line in shown if " of " in line] == ["Training encoders: 1 of 3", "Training encoders: 2 of 3"]


def test_several_searches_show_each_phase_that_is_under_way(lines_of, tmp_path):
    options = QUICK | {"known_ratio": "0.25,0.5", "trials": 1, "seeds": 1}
    shown = lines_of(0, out=tmp_path, stop_after=6, **options)
    assert shown[-1] == "Trying settings: trial 2 of 2, in 2 searches. Checking the best trials on new folds: 3 of 4"


@pytest.mark.parametrize(
    ("folder", "progress"),
    [
        ("format1/stopped/default-recipe", "1 of 2 runs done"),
        ("format2/studies/stopped-in-runs", "2 of 2 trials and 1 of 2 runs done"),
        ("format3/studies/stopped", "1 of 3 trials and 0 of 2 runs done"),
    ],
)
def test_status_reads_the_progress_of_each_release(folder, progress):
    assert f"  Progress: {progress}\n" in run_study("status", ROOT / "tests/releases" / folder).stdout


def test_a_terminal_shows_the_phase_and_the_time_left_in_place_of_routine_lines(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen = io.StringIO()
    counts = Counts(phases=(Phase("Trying settings", "trial", 3, 20, "best so far 87.1"),), ends_by=1e12)
    with Progress(Console(file=screen, force_terminal=True, width=80), len, int) as progress:
        progress.note("Trial 2: done", counts, routine=True)
        progress.note("Trial 3: failed", counts)
    assert "Trying settings: trial 4 of 20, best so far 87.1" in screen.getvalue()
    assert " h left" in screen.getvalue()
    assert "Trial 3: failed" in screen.getvalue()
    assert "Trial 2: done" not in screen.getvalue()
