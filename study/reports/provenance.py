"""How each row of a report was made: its settings, and the versions and hardware that ran it."""

import json
from typing import NamedTuple

from search_spaces.values import as_typed
from study.reports.results import Series
from study.store.settings import flat, read_settings
from trainers.settings import Settings


class Provenance(NamedTuple):
    """This says how one series was made."""

    title: str
    facts: dict[str, str]
    settings: dict[str, str]
    """These are the settings that had an effect. One that differs among the seeds has all its values."""


def provenance(series: Series) -> Provenance:
    """Gather the seeds, hardware, library versions and settings of a series' runs."""
    runs = [run for _, run in sorted(series.runs.items())]
    versions = [json.loads(run["versions"] or "{}") for run in runs]
    facts = {
        "seeds": ", ".join(str(run["seed"]) for run in runs),
        "run ids": ", ".join(run["run_id"] for run in runs),
        "hardware": _distinct([f"{run['device']} in {run['precision']}" for run in runs]),
    }
    for library in dict.fromkeys(library for of_run in versions for library in of_run):
        facts[library] = _distinct([str(of_run.get(library)) for of_run in versions])
    used = [_used(text) for text in dict.fromkeys(run["settings"] for run in runs) if text]
    settings = {}
    for key in dict.fromkeys(key for of_run in used for key in of_run):
        settings[key] = _distinct([of_run[key] for of_run in used if key in of_run])
    return Provenance(f"{series.method}, {series.full_recipe}, on {series.place}", facts, settings)


def _used(text: str) -> dict[str, str]:
    """Read a run's stored settings, and return those that had an effect by dotted key."""
    unused = Settings.model_validate_json(text).unused()
    return {key: as_typed(value) for key, value in flat(read_settings(text)).items() if key not in unused}


def _distinct(values: list[str]) -> str:
    """Join the different values with slashes."""
    return " / ".join(dict.fromkeys(values))
