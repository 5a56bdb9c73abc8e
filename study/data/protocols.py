"""Which intents a seed knows, as the papers draw them, and which rows it learns from and is scored on."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import ClassVar, Literal, NamedTuple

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
_NONE = np.empty(0, int)


class _Dealt(NamedTuple):
    """A fold, as places in the pool."""

    shown: list[str]
    train: np.ndarray
    marked: np.ndarray
    held: np.ndarray
    """Of the shown intents."""
    unknown: np.ndarray


@dataclass(frozen=True)
class Protocol:
    dataset: Dataset
    place: Place
    seed: int
    learns_marked: bool = False
    """Whether out-of-scope rows are learnt from, or only score folds."""

    pooled: ClassVar[tuple[str, ...]] = ("train", "dev")
    """The splits that folds are dealt from."""
    keeps_dev = False
    is_cross_validated = False

    @cached_property
    def split(self) -> Split:
        """What the seed's model learns from."""
        known, train, dev = self._drawn
        marked = _places(self._pool, [None] * self.learns_marked)
        return Split(self.dataset.name, known, self._rows(train), self._rows(self._evened(dev)), self._rows(marked))

    @property
    def spare(self) -> list[Row]:
        """Rows that were cut from a user's training file, and that the seed's model has not learnt from."""
        return []

    def scored(self, open_share: float) -> Fold:
        """What gives the seed's run its scores."""
        return Fold(self.split, self.dataset.test, np.arange(len(self.dataset.test)), self.split.intents, self.seed)

    def folds(self, parts: int, repeats: int, purpose: Purpose) -> list[Fold]:
        """In each repeat, every intent is hidden once. Each time it is shown, the next quarter of its rows is held."""
        return list(map(self._fold, self._deal(self.split.intents, parts, repeats, self.seed, purpose)))

    def open_dev(self) -> Fold:
        """Return the seed's own split, to be scored on its dev rows and on those of its unknown intents."""
        known, _, known_dev = self._drawn
        unknown_intents = sorted(set(self.dataset.intents) - set(known))
        unknown_rows = _places(self._pool, unknown_intents)
        unknown_dev = unknown_rows[unknown_rows >= len(self.dataset.train)]
        if self.place.shots:
            unknown_dev = self._first_shots(unknown_dev, np.random.RandomState(self.seed))
        numbers = np.append(thinned(known_dev), thinned(unknown_dev))
        return Fold(self.split, self._rows(numbers), numbers, known, self.seed)

    def folds_of_rows(self) -> list[Fold]:
        """No intent is hidden, and each row that its intent can spare is held once."""
        random, own = np.random.RandomState(self.seed), self._own_units
        turns, every = [quarters(units, random) for units in own.values()], self._rows_in(self.split.intents)
        marked = _places(self._pool, [None] * self.learns_marked)
        helds = (self._fair(sorted(row for turn in turns for row in next(turn))) for _ in range(ROW_PARTS))
        return [
            self._fold(_Dealt(list(own), np.setdiff1d(every, held), marked, thinned(held), _NONE)) for held in helds
        ]

    @property
    def _guards_folds(self) -> bool:
        return self.dataset.profile_at(self.place.known_ratio).guards_folds

    @cached_property
    def _pool(self) -> list[Row]:
        return [row for split in self.pooled for row in getattr(self.dataset, split)]

    def _rows(self, places: np.ndarray) -> list[Row]:
        return [self._pool[place] for place in places.tolist()]

    @cached_property
    def _drawn(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The same generator and order of draws as ADB's released code, so that seeds pair with theirs."""
        dataset, pool, random = self.dataset, self._pool, np.random.RandomState(self.seed)
        chosen = random.choice(len(dataset.intents), known_count(dataset, self.place.known_ratio), replace=False)
        known = [dataset.intents[place] for place in chosen]
        rows = _places(pool, known)
        train, dev = np.split(rows, [np.searchsorted(rows, len(dataset.train if self.keeps_dev else pool))])
        kept = random.uniform(size=len(train)) <= self.place.labeled_ratio
        # An intent that loses all its rows keeps its first, or it could have no boundary.
        lost = set(known) - {pool[row].label for row in train[kept]}
        for place, row in enumerate(train if lost else ()):
            if (label := pool[row].label) in lost:
                kept[place] = True
                lost.remove(label)
        if not self.place.shots:
            return known, train[kept], dev
        # A few-shot run that could stop and set its threshold on a whole dev set would not be few-shot.
        return known, self._first_shots(train[kept], random), self._first_shots(dev, random)

    def _first_shots(self, rows: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """So many of each intent. With one seed, more shots only add rows."""
        taken: dict[str | None, list[int]] = defaultdict(list)
        for row in random.permutation(rows):
            taken[self._pool[row].label].append(row)
        return np.array(sorted(row for own in taken.values() for row in own[: self.place.shots]), int)

    @cached_property
    def _own_units(self) -> dict[str, list[list[int]]]:
        (known, *drawn), units = self._drawn, units_of(self.dataset, self.pooled, self._guards_folds)
        usable = set(np.concatenate(drawn).tolist())
        return {name: [kept for unit in units[name] if (kept := [r for r in unit if r in usable])] for name in known}

    def _rows_in(self, intents: Sequence[str]) -> np.ndarray:
        return np.array([row for name in intents for unit in self._own_units[name] for row in unit], int)

    def _fair(self, rows: Iterable[int]) -> np.ndarray:
        """A list of errors is learnt from, but scores nothing: it would make messages look harder than they are."""
        return self._evened(np.array([row for row in rows if not self._pool[row].picked], int))

    def _evened(self, rows: np.ndarray) -> np.ndarray:
        """Without some rows of a very large intent. A threshold that suits it would turn away the small ones."""
        for name, share in self._swallowing.items():
            own = np.flatnonzero([self._pool[row].label == name and not self._pool[row].added for row in rows.tolist()])
            rows = np.delete(rows, np.setdiff1d(own, thinned(own, math.ceil(share * len(own)))))
        return rows

    @cached_property
    def _swallowing(self) -> dict[str, float]:
        """With the share of each one's rows that counts. Added messages show how often an intent really comes."""
        sizes = Counter(row.label for row in self._pool if row.label and not row.added)
        counted = counted_sizes(np.array(list(sizes.values()))).tolist() if self._guards_folds and sizes else []
        return {name: most / size for (name, size), most in zip(sizes.items(), counted, strict=False) if most < size}

    def _deal(self, known: list[str], parts: int, repeats: int, seed: int, purpose: Purpose) -> Iterator[_Dealt]:
        random, marked = np.random.RandomState([seed, _STREAMS[purpose]]), _places(self._pool, [None])
        turns = {name: quarters(self._own_units[name], random) for name in known}
        # If it learns from marked rows, they take turns too. If not, every fold is scored on them all.
        units = units_of(self.dataset, self.pooled, self._guards_folds)
        marked_turns = quarters(units[None], random) if self.split.marked else repeat(marked.tolist())
        for _ in range(repeats):
            order = random.permutation(len(known))
            for hidden in (order[part::parts] for part in range(parts)):
                shown = [known[place] for place in np.setdiff1d(order, hidden)]
                held = self._fair(sorted(row for name in shown for row in next(turns[name])))
                train, turn = np.setdiff1d(self._rows_in(shown), held), self._fair(next(marked_turns))
                unknown = np.union1d(self._fair(self._rows_in([known[place] for place in hidden])), turn)
                yield _Dealt(shown, train, np.setdiff1d(marked, turn), thinned(held), thinned(unknown))

    def _fold(self, dealt: _Dealt) -> Fold:
        dev, numbers = dealt.held if self.keeps_dev else _NONE, np.append(dealt.held, dealt.unknown)
        train, dev_rows, marked = map(self._rows, (dealt.train, dev, dealt.marked))
        split = Split(self.dataset.name, dealt.shown, train, dev_rows, marked, len(train) / len(self.split.train))
        return Fold(split, self._rows(numbers), numbers, self.split.intents, self.seed)


class AllRows(Protocol):
    """The model learns from train and dev, and the test file scores it."""


class HeldOutDev(Protocol):
    """The papers' protocol: dev stays out of the model, to stop its training and set its threshold."""

    keeps_dev = True

    @property
    def spare(self) -> list[Row]:
        wanted = {*self.split.intents, *[None] * self.learns_marked}
        cut = {"dev": self._rows(self._drawn[2]), "test": [row for row in self.dataset.test if row.label in wanted]}
        return [row for name in self.dataset.made if self.dataset.is_users_file for row in cut[name]]


class CrossValidated(Protocol):
    """There is no test file, and the model learns from every row. So each seed is scored on a fold of its own."""

    pooled = ("train", "dev", "test")
    is_cross_validated = True

    def folds(self, parts: int, repeats: int, purpose: Purpose) -> list[Fold]:
        """The confirmation's are those of the first seeds, so that both share their encoders."""
        if purpose != "confirmation":
            return super().folds(parts, repeats, purpose)
        dealt = (each for repeat in range(repeats) for each in self._of_runs(parts, repeat))
        return [replace(self._fold(each), seed=seed) for seed, each in enumerate(dealt)]

    def _of_runs(self, parts: int, repeat: int) -> list[_Dealt]:
        return list(self._deal(sorted(self.split.intents), parts, 1, repeat, "run"))

    def scored(self, open_share: float) -> Fold:
        """Rows are drawn, not weighted, to the open share, so that the predictions give the scores."""
        whole, seed = replace(self, place=self.place._replace(shots=0)), self.seed
        dealt = whole._of_runs(RUN_PARTS, seed // RUN_PARTS)[seed % RUN_PARTS]
        held, unknown = at_share(dealt.held, dealt.unknown, open_share, seed)
        train = self._first_shots(dealt.train, np.random.RandomState(seed)) if self.place.shots else dealt.train
        return self._fold(dealt._replace(train=train, held=held, unknown=unknown if len(held) else _NONE))


def protocol_of(dataset: Dataset, place: Place, seed: int, settings: Settings) -> Protocol:
    kind = HeldOutDev if not settings.encoder.all_rows else CrossValidated if "test" in dataset.made else AllRows
    return kind(dataset, place, seed, bool(settings.boundary.marked_weight))


def known_count(dataset: Dataset, known_ratio: float) -> int:
    count = round(len(dataset.intents) * known_ratio)
    if count < 2:
        raise BadInput(
            f"A known ratio of {known_ratio:g} leaves {count} of the {len(dataset.intents)} intents "
            f"of '{dataset.name}', and 2 are needed. Raise --known-ratio."
        )
    return count


def _places(rows: Sequence[Row], labels: Sequence[str | None]) -> np.ndarray:
    wanted = set(labels)
    return np.flatnonzero([row.label in wanted for row in rows])
