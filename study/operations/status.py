"""How far a study is, seen from outside its driver."""

import json
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from study.execute.progress import PROGRESS, Counts, Running
from study.reports.searches import search_title
from study.searching.standings import ranked, rankings_of, standing_text
from study.store.reader import Record, Study
from study.text import count, duration, first_few

_MOST_SEARCHES, _MOST_LEADERS = 10, 3


def status_lines(study: Study) -> Iterator[str]:
    try:
        progress = json.loads(study.files.read(PROGRESS))
        counts = Counts(**{key: value for key, value in progress["counts"].items() if hasattr(Counts, key)})
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        # A merged study has none, and nothing depends on it.
        progress, counts = {}, None
    runs, trials = study.records("runs"), study.records("trials")
    finished = {run["run_id"] for run in runs}
    failures = [failure for failure in study.records("failures") if failure["run_id"] not in finished]

    if is_running := study.files.is_locked():
        seconds = (progress.get("ends_at") or 0) - time.time()
        left = f", about {duration(seconds)} left" if seconds > 0 else ""
        state = f"running{left}; {progress.get('activity', 'starting')}"
    elif counts and not counts.is_finished:
        state = "stopped before its end; the same command goes on"
    else:
        state = "finished, with failures" if failures else "finished"
    yield f"{study.folder}: {state}"
    if study.manifest["commands"]:
        yield f"  Last command: {study.manifest['commands'][-1]} --out {shlex.quote(str(study.folder))}"
    if counts:
        yield f"  Its progress: {counts}"
    states = ", ".join(f"{n} {state.lower()}" for state, n in sorted(Counter(t["state"] for t in trials).items()))
    yield f"  In all: {count(len(runs), 'run')}, {count(len(trials), 'trial')}{f' ({states})' if states else ''}"
    if nodes := sorted({row["node"] for row in runs + trials if row["node"]}):
        yield f"  Nodes: {first_few(nodes, 10)}"
    for each in (Running(**fields) for fields in progress.get("running", ()) if is_running):
        steps = f", {count(each.steps, 'fold' if each.job.startswith('Trial') else 'run')} done" * bool(each.steps)
        yield f"  On {each.node} for {duration(time.time() - each.since)}{steps}: {each.job}"
    yield from _leaders(trials)
    for failure in failures[:5]:
        yield f"  Failed: seed {failure['seed']} of {failure['method']} on {failure['dataset']}: {failure['reason']}"


def _leaders(trials: list[Record]) -> Iterator[str]:
    searches = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial["number"]):
        searches[trial["search_id"]].append(trial)
    for own in sorted(searches.values(), key=search_title)[:_MOST_SEARCHES]:
        rankings, leaders = rankings_of(own), [trial for trial, _ in ranked(own) if trial["value"] is not None]
        if leaders:
            shown = (standing_text(trial, rankings) for trial in leaders[:_MOST_LEADERS])
            yield f"  Leaders on {search_title(own)}: {', '.join(shown)}"
