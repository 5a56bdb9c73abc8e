"""Evidence from the live messages that a model has learnt: those added to its dataset, or in a dev file."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from study.calibration.evidence import Evidence, JudgedRows
from study.calibration.fair_sample import are_doubtful, are_errors, has_both_kinds
from study.data.cutting import copy_key
from study.data.dataset import Row

if TYPE_CHECKING:
    from study.calibration.validator import Validator

_PARTS = 4


class LiveEvidence(NamedTuple):
    """This is what the learnt live messages say."""

    evidence: Evidence
    """This comes from the files that are a fair sample."""
    picked: frozenset[Row]
    """These are the rows of the files whose messages were picked for being wrong or doubtful."""
    warnings: list[str]


def live_evidence(validator: Validator, folds: JudgedRows) -> LiveEvidence:
    """Judge each row of the files that are a fair sample by a model that lacks it, and name the other files."""
    files = _live_files(validator)
    live = live_rows(validator)
    mixed = {name: rows for name, rows in files.items() if not rows[0].picked and has_both_kinds(rows)}
    picked = _picked_files(validator, mixed, live, folds)
    fair = {name: rows for name, rows in mixed.items() if name not in picked}

    unused = [name for name in sorted(files.keys() - fair.keys()) if name in picked or "added" in name]
    warnings = []
    if unused:
        warnings.append(
            f"No fair sample of live messages, so only learnt from: {', '.join(unused)}. "
            "A random sample would set the threshold."
        )
    evidence = _cross_validated(validator, list(chain.from_iterable(fair.values())), live)
    return LiveEvidence(evidence, frozenset(chain.from_iterable(files[name] for name in picked)), warnings)


def live_rows(validator: Validator) -> set[Row]:
    """Return the dataset's rows that are live messages."""
    return set(chain.from_iterable(_live_files(validator).values()))


def _live_files(validator: Validator) -> dict[str, list[Row]]:
    """Group the live rows by the name of their file. A study on only some of the rows has none."""
    dataset = validator.protocol.dataset
    if not dataset.is_users_file or not validator.protocol.place.has_all_intents_and_rows:
        return {}
    files = defaultdict(list)
    for split, rows in dataset.splits():
        for row in rows:
            if row.added:
                files[f"added file {row.added}"].append(row)
            elif split == "dev" and split not in dataset.made:
                files["the dev file"].append(row)
    return files


def _picked_files(validator: Validator, files: dict[str, list[Row]], live: set[Row], folds: JudgedRows) -> set[str]:
    """Name the files whose messages were picked for being wrong or doubtful. That costs one fit."""
    other_labels = {row.label for row in validator.protocol.split.train if row not in live}
    if not files or len(other_labels) < 2:
        return set()
    judged_files = validator.judged_without(live, list(files.values()), "without the live messages")
    own_sentences = folds.without(live).evidence
    picked = set()
    for name, judged in zip(files, judged_files, strict=True):
        if are_errors(judged.evidence) or are_doubtful(judged, own_sentences):
            picked.add(name)
    return picked


def _cross_validated(validator: Validator, fair: list[Row], live: set[Row]) -> Evidence:
    """Hold out each part of the fair rows in turn, together with their copies among all live rows."""
    if not fair:
        return Evidence.joined([])
    keys = dict.fromkeys(copy_key(row.text) for row in fair)
    part_of_key = {key: place % _PARTS for place, key in enumerate(keys)}
    parts = []
    for part in range(_PARTS):
        left_out = {row for row in live if part_of_key.get(copy_key(row.text)) == part}
        # An intent's last sentence can't be held out.
        remaining_labels = {row.label for row in validator.protocol.split.train if row not in left_out} | {None}
        left_out = {row for row in left_out if row.label in remaining_labels}
        held_out = [row for row in dict.fromkeys(fair) if row in left_out]
        if held_out:
            (judged,) = validator.judged_without(left_out, [held_out], f"without part {part + 1} of {_PARTS} of them")
            parts.append(judged.evidence)
    return Evidence.joined(parts)
