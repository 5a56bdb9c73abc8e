"""How far a study is, seen from outside its driver."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator

from study.execute.progress import PROGRESS, Counts
from study.store.reader import Study
from study.store.writer import is_being_written
from study.text import count, duration, first_few


def status_lines(study: Study) -> Iterator[str]:
    try:
        progress = json.loads((study.folder / PROGRESS).read_bytes())
        counts = Counts(**progress["counts"])
    except (OSError, ValueError, KeyError, TypeError):
        # A merged study has none, and nothing depends on it.
        progress, counts = {}, None
    runs, trials = study.records("runs"), study.records("trials")
    finished = {run["run_id"] for run in runs}
    failures = [failure for failure in study.records("failures") if failure["run_id"] not in finished]

    if is_being_written(study.folder):
        left = f", about {duration(progress['seconds_left'])} left" if progress.get("seconds_left") else ""
        state = f"running{left}; {progress.get('activity', 'starting')}"
    elif counts and counts.work_left > 0:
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
    for failure in failures[:5]:
        yield f"  Failed: seed {failure['seed']} of {failure['method']} on {failure['dataset']}: {failure['reason']}"
