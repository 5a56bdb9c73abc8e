"""Evidence from the live messages that a model has learnt: those added to its dataset, or in a dev file."""

from collections import defaultdict

import numpy as np

from study.data.cutting import copy_key
from study.data.dataset import Row
from study.data.split import labels_of
from study.model.evidence import Evidence, Validator
from trainers.detectors import Verdict
from trainers.features import UNKNOWN
from trainers.scores import auroc

_PARTS = 4
_FEWEST_OF_A_KIND, _LEAST_SHARE_OF_A_KIND, _LEAST_AUROC = 5, 0.08, 60


def live_evidence(validator: Validator) -> tuple[Evidence, list[str]]:
    """From the files that are a fair sample, each row judged by a model that lacks it. And a note on the others."""
    protocol, files = validator.protocol, defaultdict[str, list[Row]](list)
    dataset, whole = protocol.dataset, protocol.split
    for split, rows in dataset.splits() if dataset.own and protocol.place[1:] == (1, 1, 0) else ():
        for row in (row for row in rows if row.added or (split == "dev" and split not in dataset.made)):
            files[f"added file {row.added}" if row.added else "the dev file"].append(row)
    every = {row for rows in files.values() for row in rows}
    fair = {name: rows for name, rows in files.items() if not rows[0].picked and _has_both_kinds(rows)}
    if fair and len({row.label for row in whole.train if row not in every}) > 1:
        before = validator.verdicts_without(every, list(fair.values()), "without the live messages")
        fair = {
            name: rows for (name, rows), verdict in zip(fair.items(), before, strict=True) if _is_fair(rows, verdict)
        }
    live, found = {row: copy_key(row.text) for rows in fair.values() for row in rows}, []
    parts = {key: place % _PARTS for place, key in enumerate(dict.fromkeys(live.values()))}
    for part in range(_PARTS if live else 0):
        gone = {row for row in every if parts.get(copy_key(row.text)) == part}
        # An intent's last sentence can't be held out.
        spared = {row.label for row in whole.train if row not in gone} | {None}
        gone = {row for row in gone if row.label in spared}
        held = [row for row in live if row in gone]
        (verdict,) = validator.verdicts_without(gone, [held], f"without part {part + 1} of {_PARTS} of them")
        found.append(Evidence.of(verdict, labels_of(held, whole.intents)))
    unused = ", ".join(name for name in sorted(files.keys() - fair.keys()) if name.startswith("added"))
    note = f"No fair sample of live messages, so only learnt from: {unused}. A random sample would set the threshold."
    return Evidence.joined(found), [note] * bool(unused)


def _has_both_kinds(rows: list[Row]) -> bool:
    """A file of new sentences, or of out-of-scope ones, says nothing of their shares among live messages."""
    unknown = sum(row.label is None for row in rows)
    return min(unknown, len(rows) - unknown) >= max(_FEWEST_OF_A_KIND, _LEAST_SHARE_OF_A_KIND * len(rows))


def _is_fair(rows: list[Row], before: Verdict) -> bool:
    """In a list of a model's errors, the out-of-scope rows look more in scope to it than the others do."""
    return auroc(np.array([0 if row.label else UNKNOWN for row in rows]), before.score) > _LEAST_AUROC
