"""Which intents a seed knows, as the papers draw them, and which rows it learns from and is scored on."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from study.data.dataset import Dataset, Row
from study.data.folds import ROW_PARTS, at_share, quarters, thinned, units_of
from study.data.place import Place
from study.data.split import Fold, Split
from trainers.errors import BadInput
from trainers.features import counted_sizes
from trainers.settings import Settings

# So many cross-validated runs in a row hide each intent once.
RUN_PARTS = 3
Purpose = Literal["search", "confirmation", "run"]
_STREAMS: dict[Purpose, int] = {"search": 0, "confirmation": 1, "run": 2}
_NO_ROWS = np.empty(0, int)
_USUAL_SEEDS = 10


class _FoldIndices(NamedTuple):
    """This is a fold whose rows are still indices into the pool."""

    shown: list[str]
    """These are the intents that the fold does not hide."""
    train: np.ndarray
    marked: np.ndarray
    held: np.ndarray
    """These are the held-out rows of the shown intents."""
    unknown: np.ndarray


@dataclass(frozen=True)
class Protocol:
    """A protocol draws a seed's known intents, and says which rows are learnt from and which are scored."""

    dataset: Dataset
    place: Place
    seed: int
    learns_marked: bool = False
    """If true, out-of-scope rows are learnt from. If not, they only score folds."""

    pooled: ClassVar[tuple[str, ...]] = ("train", "dev")
    """The rows of these splits, one after another, are the pool that folds are dealt from."""
    keeps_dev = False
    is_cross_validated = False

    @cached_property
    def split(self) -> Split:
        """Return the intents and the rows that the seed's model learns from."""
        known, train, dev = self._drawn
        dev = self._capped(dev)
        marked = self._rows(self._marked_to_learn())
        return Split(self.dataset.name, known, self._rows(train), self._rows(dev), marked, few_rows=self._few_rows)

    @cached_property
    def _few_rows(self) -> list[Row]:
        """Return the seed's train and dev rows if ten seeds would not need more than the whole pool, or else none."""
        _, train, dev = self._drawn
        is_few = _USUAL_SEEDS * (len(train) + len(dev)) <= len(self._pool)
        return self._rows(np.append(train, dev)) if is_few else []

    @property
    def spare(self) -> list[Row]:
        """Return the rows that were cut from a user's training file, and that the seed's model has not learnt from."""
        return []

    def scored(self, open_share: float) -> Fold:
        """Return the fold that gives the seed's run its scores."""
        return Fold(self.split, self.dataset.test, np.arange(len(self.dataset.test)), self.split.intents, self.seed)

    def folds(self, parts: int, repeats: int, purpose: Purpose, shuffle: int = 0) -> list[Fold]:
        """Return `parts` folds for each repeat, in which every known intent is hidden once.

        Each time that an intent is shown, the next quarter of its rows is held out. Each `shuffle` deals them anew.
        """
        seeds = [self.seed, _STREAMS[purpose], shuffle] if shuffle else [self.seed, _STREAMS[purpose]]
        dealt_folds = self._deal(self.split.intents, parts, repeats, seeds)
        return [self._fold(dealt) for dealt in dealt_folds]

    def open_dev(self) -> Fold:
        """Return the seed's own split, to be scored on its dev rows and on those of its unknown intents."""
        known, _, known_dev = self._drawn
        unknown_intents = sorted(set(self.dataset.intents) - set(known))
        unknown_rows = _indices_with_labels(self._pool, unknown_intents)
        unknown_dev = unknown_rows[unknown_rows >= len(self.dataset.train)]
        if self.place.shots:
            unknown_dev = self._first_shots(unknown_dev, np.random.RandomState(self.seed))
        numbers = np.append(thinned(known_dev), thinned(unknown_dev))
        return Fold(self.split, self._rows(numbers), numbers, known, self.seed)

    def folds_of_rows(self) -> list[Fold]:
        """Return folds that hide no intent, and that hold out once each row that its intent can spare."""
        random = np.random.RandomState(self.seed)
        turns = [quarters(units, random) for units in self._known_units.values()]
        all_rows = self._rows_in(self.split.intents)
        marked = self._marked_to_learn()
        folds = []
        for _ in range(ROW_PARTS):
            held = self._to_score(sorted(row for turn in turns for row in next(turn)))
            train = np.setdiff1d(all_rows, held)
            folds.append(self._fold(_FoldIndices(list(self._known_units), train, marked, thinned(held), _NO_ROWS)))
        return folds

    @property
    def _guards_folds(self) -> bool:
        return self.dataset.profile_at(self.place.known_ratio).guards_folds

    @cached_property
    def _pool(self) -> list[Row]:
        """Return the rows of the pooled splits, one after another."""
        return [row for split in self.pooled for row in getattr(self.dataset, split)]

    def _rows(self, indices: np.ndarray) -> list[Row]:
        """Return the pool's rows at these indices."""
        return [self._pool[index] for index in indices.tolist()]

    def _marked_to_learn(self) -> np.ndarray:
        """Return the indices of the out-of-scope rows if they are learnt from, and otherwise none."""
        return _indices_with_labels(self._pool, [None] if self.learns_marked else [])

    @cached_property
    def _drawn(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Draw the seed's known intents. Return them, and the indices of their train rows and of their dev rows.

        The generator and the order of draws are those of ADB's released code, so that seeds pair with theirs.
        """
        dataset = self.dataset
        pool = self._pool
        random = np.random.RandomState(self.seed)
        chosen = random.choice(len(dataset.intents), known_count(dataset, self.place.known_ratio), replace=False)
        known = [dataset.intents[index] for index in chosen]
        rows = _indices_with_labels(pool, known)
        first_dev_row = len(dataset.train) if self.keeps_dev else len(pool)
        train, dev = np.split(rows, [np.searchsorted(rows, first_dev_row)])
        kept = random.uniform(size=len(train)) <= self.place.labeled_ratio
        # An intent that loses all its rows keeps its first, or it could have no boundary.
        lost = set(known) - {pool[row].label for row in train[kept]}
        if lost:
            for position, row in enumerate(train):
                label = pool[row].label
                if label in lost:
                    kept[position] = True
                    lost.remove(label)
        if not self.place.shots:
            return known, train[kept], dev
        # A few-shot run that could stop and set its threshold on a whole dev set would not be few-shot.
        return known, self._first_shots(train[kept], random), self._first_shots(dev, random)

    def _first_shots(self, rows: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Draw `shots` of these rows for each intent. With one seed, more shots only add rows."""
        return self._draw_up_to(dict.fromkeys(self.dataset.intents, self.place.shots), rows, random)

    def _draw_up_to(self, limits: Mapping[Any, int], rows: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Draw as many of these rows for each intent as its limit allows."""
        shuffled: dict[str | None, list[int]] = defaultdict(list)
        for row in random.permutation(rows):
            shuffled[self._pool[row].label].append(row)
        taken = [row for name, intent_rows in shuffled.items() for row in intent_rows[: limits[name]]]
        return np.array(sorted(taken), int)

    @cached_property
    def _known_units(self) -> dict[str, list[list[int]]]:
        """Return each known intent's rows that the seed may use, in the units that are held out together."""
        known, train, dev = self._drawn
        units = units_of(self.dataset, self.pooled, self._guards_folds)
        usable = set(np.concatenate([train, dev]).tolist())
        known_units: dict[str, list[list[int]]] = {name: [] for name in known}
        for name in known:
            for unit in units[name]:
                usable_rows = [row for row in unit if row in usable]
                if usable_rows:
                    known_units[name].append(usable_rows)
        return known_units

    def _rows_in(self, intents: Sequence[str]) -> np.ndarray:
        """Return the indices of the rows of these known intents that the seed may use."""
        units = [unit for name in intents for unit in self._known_units[name]]
        return np.array([row for unit in units for row in unit], int)

    def _to_score(self, rows: Iterable[int]) -> np.ndarray:
        """Keep those of the rows that may score a fold: none from a list of errors, and not too many of one intent.

        A list of errors would make messages look harder than they are.
        """
        return self._capped(np.array([row for row in rows if not self._pool[row].picked], int))

    def _capped(self, rows: np.ndarray) -> np.ndarray:
        """Leave out some rows of each very large intent. A threshold that suits it would turn away the small ones."""
        for name, share in self._oversized_intents.items():
            of_intent = np.flatnonzero([row.label == name and not row.added for row in self._rows(rows)])
            kept = thinned(of_intent, math.ceil(share * len(of_intent)))
            rows = np.delete(rows, np.setdiff1d(of_intent, kept))
        return rows

    @cached_property
    def _oversized_intents(self) -> dict[str, float]:
        """Map each very large intent to the share of its rows that counts in a score."""
        # Added messages all count, as they show how often an intent really comes.
        sizes = Counter(row.label for row in self._pool if row.label and not row.added)
        if not self._guards_folds or not sizes:
            return {}
        caps = counted_sizes(np.array(list(sizes.values()))).tolist()
        return {name: cap / size for (name, size), cap in zip(sizes.items(), caps, strict=True) if cap < size}

    def _deal(self, known: list[str], parts: int, repeats: int, seeds: list[int]) -> Iterator[_FoldIndices]:
        """Yield `parts` folds for each repeat. Each hides other intents, and holds out a quarter of the rest's rows."""
        random = np.random.RandomState(seeds)
        marked = _indices_with_labels(self._pool, [None])
        turns = {name: quarters(self._known_units[name], random) for name in known}
        # If it learns from marked rows, they take turns too. If not, every fold is scored on them all.
        units = units_of(self.dataset, self.pooled, self._guards_folds)
        marked_turns = quarters(units[None], random) if self.split.marked else repeat(marked.tolist())
        for _ in range(repeats):
            order = random.permutation(len(known))
            for part in range(parts):
                hidden_indices = order[part::parts]
                hidden = [known[index] for index in hidden_indices]
                shown = [known[index] for index in np.setdiff1d(order, hidden_indices)]
                held = self._to_score(sorted(row for name in shown for row in next(turns[name])))
                train = np.setdiff1d(self._rows_in(shown), held)
                if self.keeps_dev:
                    # Dev rows would double a few shots. A boundary that suits so many is too tight for the model.
                    rows_of_model = Counter(row.label for row in self.split.train)
                    train = self._draw_up_to(rows_of_model, train, np.random.RandomState([*seeds, *held]))
                held_marked = self._to_score(next(marked_turns))
                unknown = np.union1d(self._to_score(self._rows_in(hidden)), held_marked)
                yield _FoldIndices(shown, train, np.setdiff1d(marked, held_marked), thinned(held), thinned(unknown))

    def _fold(self, dealt: _FoldIndices) -> Fold:
        """Turn a fold's indices into its rows."""
        train = self._rows(dealt.train)
        dev = self._rows(dealt.held) if self.keeps_dev else []
        share = len(train) / len(self.split.train)
        marked = self._rows(dealt.marked)
        split = Split(self.dataset.name, dealt.shown, train, dev, marked, share, few_rows=self._few_rows)
        numbers = np.append(dealt.held, dealt.unknown)
        return Fold(split, self._rows(numbers), numbers, self.split.intents, self.seed)


class AllRows(Protocol):
    """The model learns from train and dev, and the test file scores it."""


class HeldOutDev(Protocol):
    """As in the papers, dev stays out of the model, to stop its training and set its threshold."""

    keeps_dev = True

    @property
    def spare(self) -> list[Row]:
        """Return the dev and test rows of the known intents, where they were cut from a user's training file."""
        if not self.dataset.is_users_file:
            return []
        labels: set[str | None] = set(self.split.intents)
        if self.learns_marked:
            labels.add(None)
        _, _, dev = self._drawn
        cut = {"dev": self._rows(dev), "test": [row for row in self.dataset.test if row.label in labels]}
        return [row for name in self.dataset.made for row in cut[name]]


class CrossValidated(Protocol):
    """There is no test file, and the model learns from every row. So each seed is scored on a fold of its own."""

    pooled = ("train", "dev", "test")
    is_cross_validated = True

    def folds(self, parts: int, repeats: int, purpose: Purpose, shuffle: int = 0) -> list[Fold]:
        """Return the folds for a purpose. A confirmation gets those of the first seeds, to share their encoders."""
        if purpose != "confirmation":
            return super().folds(parts, repeats, purpose, shuffle)
        dealt_folds = [dealt for repeat in range(repeats) for dealt in self._folds_of_runs(parts, repeat)]
        return [replace(self._fold(dealt), seed=seed) for seed, dealt in enumerate(dealt_folds)]

    def _folds_of_runs(self, parts: int, repeat: int) -> list[_FoldIndices]:
        """Deal the folds of `parts` seeds in a row, which hide each intent once."""
        return list(self._deal(sorted(self.split.intents), parts, 1, [repeat, _STREAMS["run"]]))

    def scored(self, open_share: float) -> Fold:
        """Return the fold of this seed, with unknown rows at the open share.

        Rows are drawn to that share, and not weighted, so that the predictions give the scores.
        """
        without_shots = replace(self, place=self.place._replace(shots=0))
        repeat, part = divmod(self.seed, RUN_PARTS)
        dealt = without_shots._folds_of_runs(RUN_PARTS, repeat)[part]
        held, unknown = at_share(dealt.held, dealt.unknown, open_share, self.seed)
        train = self._first_shots(dealt.train, np.random.RandomState(self.seed)) if self.place.shots else dealt.train
        return self._fold(dealt._replace(train=train, held=held, unknown=unknown if len(held) else _NO_ROWS))


def protocol_of(dataset: Dataset, place: Place, seed: int, settings: Settings) -> Protocol:
    """Choose the protocol that suits these settings and this dataset."""
    learns_marked = bool(settings.boundary.marked_weight)
    if not settings.encoder.all_rows:
        return HeldOutDev(dataset, place, seed, learns_marked)
    if "test" in dataset.made:
        return CrossValidated(dataset, place, seed, learns_marked)
    return AllRows(dataset, place, seed, learns_marked)


def known_count(dataset: Dataset, known_ratio: float) -> int:
    """Return how many intents are known at this ratio. Refuse a ratio that leaves fewer than two."""
    count = round(len(dataset.intents) * known_ratio)
    if count < 2:
        raise BadInput(
            f"A known ratio of {known_ratio:g} leaves {count} of the {len(dataset.intents)} intents "
            f"of '{dataset.name}', and 2 are needed. Raise --known-ratio."
        )
    return count


def _indices_with_labels(rows: Sequence[Row], labels: Sequence[str | None]) -> np.ndarray:
    wanted = set(labels)
    return np.flatnonzero([row.label in wanted for row in rows])
