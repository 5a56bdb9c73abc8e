"""How far a study is, seen from outside its driver."""

import json
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from study.execute.progress import PROGRESS, Counts, Phase, Running
from study.reports.searches import search_title
from study.searching.standings import head_start, ranked, rankings_of, standing_text
from study.store.reader import Record, Study
from study.text import count, duration, first_few

_MOST_SEARCHES = 10
_MOST_LEADERS = 3
_MOST_FAILURES = 5


def status_lines(study: Study) -> Iterator[str]:
    """Yield the lines that `study status` shows for one study."""
    progress, counts = _read_progress(study)
    runs = study.records("runs")
    trials = study.records("trials")
    finished_ids = {run["run_id"] for run in runs}
    failures = [failure for failure in study.records("failures") if failure["run_id"] not in finished_ids]
    is_running = study.files.is_locked()

    if is_running:
        state = _running_state(progress)
    elif counts and not counts.is_finished:
        state = "stopped before its end; the same command goes on"
    else:
        state = "finished, with failures" if failures else "finished"
    yield f"{study.folder}: {state}"
    if study.manifest["commands"]:
        yield f"  Last command: {study.manifest['commands'][-1]} --out {shlex.quote(str(study.folder))}"
    if counts:
        yield f"  Progress: {counts}"
    yield _totals_line(runs, trials)
    nodes = sorted({row["node"] for row in runs + trials if row["node"]})
    if nodes:
        yield f"  Nodes: {first_few(nodes, 10)}"
    if is_running:
        for fields in progress.get("running", ()):
            yield _job_line(Running(**fields))
    yield from _leader_lines(trials)
    for failure in failures[:_MOST_FAILURES]:
        yield f"  Failed: seed {failure['seed']} of {failure['method']} on {failure['dataset']}: {failure['reason']}"


def _read_progress(study: Study) -> tuple[Record, Counts | None]:
    """Return the content of `progress.json` and the counts in it. If it can't be read, return {} and None."""
    try:
        progress = json.loads(study.files.read(PROGRESS))
        known_fields = {name: value for name, value in progress["counts"].items() if hasattr(Counts, name)}
        known_fields["phases"] = tuple(Phase(*fields) for fields in known_fields.get("phases", ()))
        return progress, Counts(**known_fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        # A merged study has none, and nothing depends on it.
        return {}, None


def _running_state(progress: Record) -> str:
    """Describe a running study by its time left, if that is known, and by what it is doing."""
    seconds_left = (progress.get("ends_at") or 0) - time.time()
    time_left = f", about {duration(seconds_left)} left" if seconds_left > 0 else ""
    return f"running{time_left}; {progress.get('activity', 'starting')}"


def _totals_line(runs: list[Record], trials: list[Record]) -> str:
    """Write the line that counts the runs, and the trials in each state."""
    line = f"  In all: {count(len(runs), 'run')}, {count(len(trials), 'trial')}"
    if trials:
        states = Counter(trial["state"] for trial in trials)
        listed = ", ".join(f"{states[state]} {state.lower()}" for state in sorted(states))
        line += f" ({listed})"
    return line


def _job_line(running: Running) -> str:
    """Write the line that says where a job runs, for how long, and how many of its steps are done."""
    steps_done = ""
    if running.steps:
        step = "fold" if running.job.startswith("Trial") else "run"
        steps_done = f", {count(running.steps, step)} done"
    return f"  On {running.node} for {duration(time.time() - running.since)}{steps_done}: {running.job}"


def _leader_lines(trials: list[Record]) -> Iterator[str]:
    """Yield a line with the best trials of each of the first few searches, and explain their order if need be."""
    trials_by_search = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial["number"]):
        trials_by_search[trial["search_id"]].append(trial)
    searches = sorted(trials_by_search.values(), key=search_title)
    points_for_training = 0.0
    for its_trials in searches[:_MOST_SEARCHES]:
        rankings = rankings_of(its_trials)
        leaders = [trial for trial, _ in ranked(its_trials) if trial["value"] is not None][:_MOST_LEADERS]
        if leaders:
            listed = ", ".join(standing_text(trial, rankings) for trial in leaders)
            yield f"  Best trials on {search_title(its_trials)}: {listed}"
            points_for_training = max(points_for_training, *map(head_start, leaders))
    if points_for_training:
        yield f"  A trial that trains its encoder is ranked as if it scored {points_for_training:g} points more."
