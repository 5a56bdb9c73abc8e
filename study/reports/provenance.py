"""How each row of a report was made: its settings, and the versions and hardware that ran it."""

import json
from typing import NamedTuple

from search_spaces.values import as_typed
from study.reports.results import Series
from study.store.settings import flat, read_settings
from trainers.settings import Settings


class Provenance(NamedTuple):
    title: str
    facts: dict[str, str]
    settings: dict[str, str]
    """Those that had an effect. One that differs among the seeds has all its values."""


def provenance(series: Series) -> Provenance:
    runs = [run for _, run in sorted(series.runs.items())]
    versions = [json.loads(run["versions"] or "{}") for run in runs]
    facts = {
        "seeds": ", ".join(str(run["seed"]) for run in runs),
        "run ids": ", ".join(run["run_id"] for run in runs),
        "hardware": _each([f"{run['device']} in {run['precision']}" for run in runs]),
        **{name: _each([str(each.get(name)) for each in versions]) for one in versions for name in one},
    }
    used = [_used(text) for text in dict.fromkeys(run["settings"] for run in runs) if text]
    settings = {key: _each([each[key] for each in used if key in each]) for one in used for key in one}
    return Provenance(f"{series.method}, {series.full_recipe}, on {series.place}", facts, settings)


def _used(text: str) -> dict[str, str]:
    unused = Settings.model_validate_json(text).unused()
    return {key: as_typed(value) for key, value in flat(read_settings(text)).items() if key not in unused}


def _each(values: list[str]) -> str:
    return " / ".join(dict.fromkeys(values))
