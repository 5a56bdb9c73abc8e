"""How each row of a report was made: its settings, and the versions and hardware that ran it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from search_spaces.values import as_typed
from study.reports.results import Series
from study.store.reader import Record
from study.store.settings import flat, read_settings
from study.tables import method_name
from trainers.settings import Settings


class Provenance(NamedTuple):
    """This says how one series was made."""

    title: str
    facts: dict[str, str]
    settings: dict[str, str]
    """These are the settings that had an effect. One that differs among the seeds has all its values."""


def provenance(series: Series) -> Provenance:
    """Gather the seeds, hardware, library versions and settings of a series' runs."""
    runs = series.stored_runs
    facts = {
        "seeds": ", ".join(map(str, sorted(series.runs))),
        "run ids": ", ".join(run["run_id"] for run in runs),
        **environment(runs),
    }
    used = [_used(text) for text in dict.fromkeys(run["settings"] for run in runs) if text]
    settings = {}
    for key in dict.fromkeys(key for of_run in used for key in of_run):
        settings[key] = _distinct([of_run[key] for of_run in used if key in of_run])
    return Provenance(f"{method_name(series.method)}, {series.full_recipe}, on {series.place}", facts, settings)


def environment(runs: Sequence[Record]) -> dict[str, str]:
    """Name the hardware and each library's version behind these runs. Where the runs differ, give all."""
    facts = {"hardware": _distinct([f"{run['device']} in {run['precision']}" for run in runs])}
    if any(run["processor"] for run in runs):
        facts["processor"] = _distinct([run["processor"] or "not recorded" for run in runs])
    versions = [json.loads(text or "{}") for text in dict.fromkeys(run["versions"] for run in runs)]
    for library in dict.fromkeys(library for of_run in versions for library in of_run):
        facts[library] = _distinct([str(of_run.get(library) or "not recorded") for of_run in versions])
    return facts


def _used(text: str) -> dict[str, str]:
    """Read a run's stored settings, and return those that had an effect by dotted key."""
    unused = Settings.model_validate_json(text).unused()
    return {key: as_typed(value) for key, value in flat(read_settings(text)).items() if key not in unused}


def _distinct(values: list[str]) -> str:
    """Join the different values with slashes."""
    return " / ".join(dict.fromkeys(values))
