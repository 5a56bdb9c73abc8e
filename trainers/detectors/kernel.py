"""Kernel ridge regression from the training rows to their classes, joined with the nearest rows' distance.

A class's vote is near 1 among its own rows, and falls to 0 both toward other classes and far from all rows.
"""

import numpy as np
from pydantic import Field

from trainers.common.arrays import Array, beside, in_singles, library_of, smallest, solved
from trainers.common.memoize import is_memoizing, memoized
from trainers.detectors import Detector, DetectorSettings, Edit, State, Verdict
from trainers.detectors.geometry import unit_length
from trainers.detectors.neighbours import are_few_on_host, nearest_by_class, typical_distance
from trainers.features import Features, rows_by_class

# The fit takes rows² of memory and rows³ of time, so beyond this the largest classes are thinned.
MOST_ROWS = 12_000
# So many of the newest corrections are never thinned.
MOST_KEPT = 6_000
MOST_UNKNOWNS = 2_000
_RIDGE_OF_UNKNOWNS = 0.3
# A fold has no more, so that its settings share one product.
QUERIES_AT_ONCE = 8000


class KernelSettings(DetectorSettings):
    threshold: float = Field(0.5, ge=0, le=1, description="The least vote for a class that is accepted.")
    neighbours: int = Field(3, ge=1, description="How many of a class's nearest rows give the distance to it.")
    sharpness: float = Field(
        4.0, gt=0, le=80, description="γ in the kernel exp(γ · (cosine − 1)). More makes votes more local."
    )
    ridge: float = Field(0.1, ge=0.01, description="The ridge regression's penalty. More gives smoother votes.")
    nearness: float = Field(1.0, ge=0, description="The weight of the distance to the nearest rows, beside the vote.")

    replaced_by_keep = ("threshold",)


class Kernel(Detector):
    """A class's distance is 1 − its vote + `nearness` · the distance to its nearest rows."""

    settings: KernelSettings
    takes_tensors = True

    def fit(self, train: Features, dev: Features) -> State:
        settings, unit = self.settings, _of_unit_length(train)
        limit = 1 - settings.threshold + settings.nearness * typical_distance(unit, settings.neighbours)
        return self.solved(train) | {"limit": in_singles(limit)}

    def judge(self, state: State, features: Features) -> Verdict:
        xp = library_of(features.vectors)
        distances = xp.concatenate([self._distances(state, part) for part in _parts(features)])
        return Verdict(distances, xp.amin(distances, 1) - state["limit"])

    def add_examples(self, state: State, examples: Features) -> State:
        held = Features(state["rows"], np.zeros_like(state["weights"]), state["labels"])
        return state | self.solved(held.joined(examples))

    def edited(self, state: State, edit: Edit) -> State:
        # Rows that are out of scope go to a regression of their own, and may leave this one as it is.
        if not edit.changed.any() and edit.rows.classes == state["weights"].shape[1]:
            return state
        held = edit.rows.select(places_with_room_for(edit.rows.labels, edit.corrected))
        edited = {"limit": state["limit"], **self.solved(held)}
        if "unknown_rows" not in state:
            return edited
        # Messages that nobody has checked give way to an intent that is now near them.
        others = Features(state["unknown_rows"], state["unknown_weights"], np.zeros(len(state["unknown_rows"]), int))
        verdict = self.judge(edited, others)
        return self.add_unknowns(edited, others.select((verdict.score > 0) | ~edit.changed[verdict.nearest]))

    def add_unknowns(self, state: State, unknowns: Features) -> State:
        """They join the regression with no vote for any class. Nobody has checked them, so they count for less."""
        settings, known = self.settings, len(state["rows"])
        others = _of_unit_length(unknowns).vectors[:MOST_UNKNOWNS]
        rows = np.concatenate([state["rows"], others])
        gram = _kernel(rows @ rows.T, settings.sharpness, in_place=True)
        gram[np.diag_indices_from(gram)] += np.repeat([settings.ridge, _RIDGE_OF_UNKNOWNS], [known, len(others)])
        members = np.eye(state["weights"].shape[1], dtype=gram.dtype)[state["labels"]]
        weights = solved(gram, np.pad(members, ((0, len(others)), (0, 0))))
        return state | {"weights": weights[:known], "unknown_rows": others, "unknown_weights": weights[known:]}

    def _distances(self, state: State, part: Features) -> Array:
        settings, cosines = self.settings, _cosines(part.vectors, state["rows"])
        distances = 1 - _votes(cosines, state["weights"], settings.sharpness)
        if "unknown_rows" in state:
            distances -= _votes(part.vectors @ state["unknown_rows"].T, state["unknown_weights"], settings.sharpness)
        if settings.nearness:
            distances += settings.nearness * _nearest_rows(cosines, state["labels"], settings.neighbours)
        return distances

    def votes(self, state: State, features: Features) -> Array:
        cosines = (_cosines(part.vectors, state["rows"]) for part in _parts(features))
        votes = [_votes(each, state["weights"], self.settings.sharpness) for each in cosines]
        return library_of(features.vectors).concatenate(votes)

    def solved(self, train: Features) -> State:
        train = _thinned(_of_unit_length(train), MOST_ROWS)
        weights = _weights(train, self.settings.sharpness, self.settings.ridge)
        return {"rows": train.vectors, "labels": train.labels, "weights": weights}


@memoized
def _cosines(vectors: Array, others: Array) -> Array:
    """With wide features, this is most of the work."""
    return vectors @ others.T


def _kernel(cosines: Array, sharpness: float, in_place: bool = False) -> Array:
    xp = library_of(cosines)
    values = xp.subtract(cosines, 1, out=cosines if in_place else None)
    values *= sharpness
    return xp.exp(values, out=values)


def _system(train: Features, sharpness: float, ridge: float) -> tuple[Array, Array]:
    """The regression's [rows, rows] matrix, and its one-hot targets."""
    gram = _kernel(_cosines(train.vectors, train.vectors), sharpness, in_place=not is_memoizing())
    gram.reshape(-1)[:: len(gram) + 1] += ridge
    members = beside(gram, train.labels[:, None] == np.arange(train.classes))
    return gram, library_of(gram).asarray(members, dtype=gram.dtype)


@memoized
def _weights(train: Features, sharpness: float, ridge: float) -> Array:
    """[rows, classes]"""
    return solved(*_system(train, sharpness, ridge))


def leave_one_out_votes(train: Features, sharpness: float, ridge: float) -> np.ndarray:
    """[rows, classes]: each row's votes from a fit to all the others, in closed form."""
    from scipy.linalg import cho_solve, cholesky, get_lapack_funcs

    gram, members = _system(_of_unit_length(train), sharpness, ridge)
    factor = cholesky(gram.T, overwrite_a=True, check_finite=False)
    weights = cho_solve((factor, False), members, check_finite=False)
    # Only the inverse's diagonal is needed, and the inverted factor gives that for a third of the work.
    inverted_factor, _ = get_lapack_funcs("trtri", [factor])(factor, overwrite_c=True)
    diagonal = np.einsum("ij,ij->i", inverted_factor, inverted_factor)
    return members - weights / diagonal[:, None]


@memoized
def _votes(cosines: Array, weights: Array, sharpness: float) -> Array:
    blocks = (cosines[start : start + 512] for start in range(0, len(cosines) or 1, 512))
    return library_of(cosines).concatenate([_kernel(block, sharpness) @ weights for block in blocks])


@memoized
def _nearest_rows(cosines: Array, labels: np.ndarray, count: int) -> Array:
    """[queries, classes]: the mean distance to each class's nearest rows."""
    xp = library_of(cosines)
    if are_few_on_host(cosines):
        return nearest_by_class(np.sqrt(2 * (1 - cosines).clip(0)), labels, count)
    classes = (1 - cosines[:, beside(cosines, own)] for own in rows_by_class(labels, labels.max() + 1))
    return xp.stack([xp.sqrt(2 * smallest(own, count).clip(0)).mean(1) for own in classes], 1)


@memoized
def _parts(features: Features) -> list[Features]:
    unit, starts = _of_unit_length(features), range(0, len(features) or 1, QUERIES_AT_ONCE)
    return [unit.select(slice(start, start + QUERIES_AT_ONCE)) for start in starts]


@memoized
def _of_unit_length(features: Features) -> Features:
    return Features(unit_length(features.vectors), features.logits, features.labels)


@memoized
def _thinned(train: Features, most: int) -> Features:
    return train if len(train) <= most else train.select(_evenly_spaced(train.labels, train.classes, most))


def places_with_room_for(labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the places of as many rows as a fit takes, ascending, and among them those that `wanted` flags."""
    places = np.arange(len(labels))
    if len(labels) <= MOST_ROWS:
        return places
    kept = np.flatnonzero(wanted)[-MOST_KEPT:]
    others = np.setdiff1d(places, kept)
    spaced = _evenly_spaced(labels[others], labels.max() + 1, MOST_ROWS - len(kept))
    return np.union1d(kept, others[spaced])


def _evenly_spaced(labels: np.ndarray, count: int, most: int) -> np.ndarray:
    """Return the places of as many rows of each of `count` classes as the same cap for all allows."""
    classes, sizes = rows_by_class(labels, count), np.bincount(labels)
    cap = next((cap for cap in range(min(most, sizes.max()), 0, -1) if sizes.clip(max=cap).sum() <= most), 1)
    kept = [rows[np.linspace(0, len(rows) - 1, min(cap, len(rows))).astype(int)] for rows in classes]
    return np.concatenate(kept)
