"""Evidence from the live messages that a model has learnt: those added to its dataset, or in a dev file."""

from collections import defaultdict
from typing import NamedTuple

from study.calibration.evidence import Evidence, JudgedRows, Validator
from study.calibration.fair_sample import are_doubtful, are_errors, has_both_kinds
from study.data.cutting import copy_key
from study.data.dataset import Row

_PARTS = 4


class LiveEvidence(NamedTuple):
    evidence: Evidence
    """From the files that are a fair sample."""
    picked: frozenset[Row]
    """The rows of the files whose messages were picked for being wrong or doubtful."""
    notes: list[str]


def live_evidence(validator: Validator, held_out: JudgedRows) -> LiveEvidence:
    """Judge each row of the files that are a fair sample by a model that lacks it, and name the other files."""
    files = _live_files(validator)
    every = {row for rows in files.values() for row in rows}
    mixed = {name: rows for name, rows in files.items() if not rows[0].picked and has_both_kinds(rows)}
    picked = set()
    if mixed and len({row.label for row in validator.protocol.split.train if row not in every}) > 1:
        before = validator.judged_without(every, list(mixed.values()), "without the live messages")
        of_own_rows = held_out.without(every).evidence
        for name, live in zip(mixed, before, strict=True):
            if are_errors(live.evidence) or are_doubtful(live, of_own_rows):
                picked.add(name)
    fair = {name: rows for name, rows in mixed.items() if name not in picked}
    unused = ", ".join(name for name in sorted(files.keys() - fair.keys()) if name in picked or "added" in name)
    note = f"No fair sample of live messages, so only learnt from: {unused}. A random sample would set the threshold."
    return LiveEvidence(
        _cross_validated(validator, [row for rows in fair.values() for row in rows], every),
        frozenset(row for name in picked for row in files[name]),
        [note] if unused else [],
    )


def _live_files(validator: Validator) -> dict[str, list[Row]]:
    """Group the live rows by the name of their file. A study on only some of the rows has none."""
    dataset, files = validator.protocol.dataset, defaultdict[str, list[Row]](list)
    if not dataset.is_users_file or not validator.protocol.place.has_all_intents_and_rows:
        return {}
    for split, rows in dataset.splits():
        for row in rows:
            if row.added:
                files[f"added file {row.added}"].append(row)
            elif split == "dev" and split not in dataset.made:
                files["the dev file"].append(row)
    return files


def _cross_validated(validator: Validator, fair: list[Row], every: set[Row]) -> Evidence:
    """Hold out each part of the fair rows in turn, together with their copies among all live rows."""
    keys = dict.fromkeys(copy_key(row.text) for row in fair)
    parts, found = {key: place % _PARTS for place, key in enumerate(keys)}, []
    for part in range(_PARTS if fair else 0):
        gone = {row for row in every if parts.get(copy_key(row.text)) == part}
        # An intent's last sentence can't be held out.
        spared = {row.label for row in validator.protocol.split.train if row not in gone} | {None}
        gone = {row for row in gone if row.label in spared}
        held = [row for row in dict.fromkeys(fair) if row in gone]
        if held:
            (judged,) = validator.judged_without(gone, [held], f"without part {part + 1} of {_PARTS} of them")
            found.append(judged.evidence)
    return Evidence.joined(found)
