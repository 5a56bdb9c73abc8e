"""`study.OpenIntentClassifier`: a model behind scikit-learn's interface."""

import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from study.data.dataset import Dataset, Row
from study.data.loading import completed
from study.data.readers.columns import Columns
from study.data.readers.reading import Contents
from study.data.readers.row_checks import checked
from study.data.readers.source import Source
from study.data.readers.spelling import is_a_mark
from study.model.confidence import RANKS
from study.model.folder import installing
from study.model.folder.contents import load_model
from study.model.folder.description import Description, description_from
from study.model.folder.layout import Files
from study.model.model import Model
from trainers.errors import BadInput

_SEED_COUNT = 2**32


class OpenIntentClassifier(ClassifierMixin, BaseEstimator):
    """This classifier names a text's intent, or gives `unknown_label`. It needs neither Ray nor a study.

    By default it is a frozen encoder under the `kernel` detector. It uses the cache, and can be cloned and pickled.

    - `model` and `method` are as `--model` and `--method`.
    - `recipe` is a recipe's name or file, such as a search's winner. One that trains starts DeepSpeed in this process.
    - `settings` holds what `--set` takes, as in {"encoder.words": 0.3}.
    - `open_share` is the share of unknown texts that the threshold should suit. A recipe's own threshold stays.
    - `unknown_label` is predicted for an unknown text. scikit-learn's metrics need a value of the labels' type.
    - `keep_intents` lists the labels, such as "none", that are intents and do not mark rows to reject.
    - `random_state` is a seed, or a NumPy `RandomState` or `Generator` from which each `fit` draws one. None is 0.
    - `threads` and `allow_import` are as for `study.load`.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        method: str | None = None,
        recipe: str | Path | None = None,
        settings: Mapping[str, Any] | None = None,
        open_share: float = 0.3,
        unknown_label: Any = None,
        keep_intents: Collection[str] = (),
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        threads: int = 1,
        allow_import: Collection[str] = (),
    ) -> None:
        self.model = model
        self.method = method
        self.recipe = recipe
        self.settings = settings
        self.open_share = open_share
        self.unknown_label = unknown_label
        self.keep_intents = keep_intents
        self.random_state = random_state
        self.threads = threads
        self.allow_import = allow_import

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> Self:
        """Learn these texts' labels, and return the classifier.

        It learns to reject the rows whose label is missing, `unknown_label`, or one such as "oos".
        """
        from study.operations.fit import fitted_model

        texts, labels = self._texts_and_labels(X, y)
        seed = _seed(self.random_state)
        open_share = _plain(self.open_share)
        threads = _plain(self.threads)
        if not isinstance(open_share, float) or not 0 < open_share < 1:
            raise BadInput(f"open_share is {open_share!r}. Give a share between 0 and 1.")
        if not isinstance(threads, int) or threads < 1:
            raise BadInput(f"threads is {threads!r}. Give a whole number from 1.")
        label_by_intent = _label_by_intent(labels)
        dataset = _dataset_of(texts, labels, tuple(label_by_intent))
        recipe = str(self.recipe) if self.recipe else None
        changes = self._recipe_changes()
        self.model_ = fitted_model(dataset, recipe, changes, open_share, seed, threads, self._allowed_imports)
        self.classes_ = np.unique([label_by_intent[intent] for intent in self.model_.intents])
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Return each text's label, or `unknown_label`. The array holds objects if the two are of different types."""
        check_is_fitted(self)
        label_by_intent: dict[str | None, Any] = {str(label): label for label in self.classes_.tolist()}
        predictions = self.model_.predict(_texts(X))
        labels = [label_by_intent.get(prediction.intent, self.unknown_label) for prediction in predictions]
        label_type = type(self.classes_[0].item())
        are_of_one_type = isinstance(_plain(self.unknown_label), label_type)
        return np.array(labels, None if are_of_one_type else object)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """Return each intent's chance, given that the text is of some intent, so that a row adds up to 1.

        The shape is [texts, classes], with the columns in the order of `classes_`.
        """
        check_is_fitted(self)
        column_by_intent = {str(label): column for column, label in enumerate(self.classes_.tolist())}
        predictions = self.model_.predict(_texts(X), top=RANKS)
        sharpness = self.model_.confidence.of_gap
        chances = np.zeros((len(predictions), len(column_by_intent)))
        for row, prediction in enumerate(predictions):
            for candidate in prediction.candidates:
                gap = candidate.distance - prediction.candidates[0].distance
                chances[row, column_by_intent[candidate.intent]] = np.exp(-sharpness * gap)
        return chances / chances.sum(1, keepdims=True)

    def score(self, X: Iterable[str], y: Iterable[Any], sample_weight: Any = None) -> float:
        """Return the accuracy. A text whose label is no intent of the model is right if it is rejected."""
        check_is_fitted(self)
        texts, labels = self._texts_and_labels(X, y)
        intent_by_label = {label: str(label) for label in self.classes_.tolist()}
        expected = [intent_by_label.get(label) for label in labels]
        predictions = self.model_.predict(texts)
        is_right = [prediction.intent == intent for prediction, intent in zip(predictions, expected, strict=True)]
        return float(np.average(is_right, weights=sample_weight))

    def save(self, folder: str | Path) -> Path:
        """Write the model to a folder for `study.load`, `predict`, `serve` and `update`, and return its path."""
        check_is_fitted(self)
        folder = Path(folder)
        installing.refuse_replacing(folder)
        description, files = _packed(self.model_)
        installing.install(folder, description, files)
        return folder

    @property
    def _allowed_imports(self) -> Collection[str]:
        """Return `allow_import` as a collection, even if it is one name."""
        return [self.allow_import] if isinstance(self.allow_import, str) else self.allow_import

    def _recipe_changes(self) -> dict[str, Any]:
        """Return `settings`, `model` and `method` as changes to the recipe."""
        changes = {**_plain(self.settings or {})}
        if self.model:
            changes["model"] = str(self.model)
        if self.method:
            changes["method"] = str(self.method)
        return changes

    def _texts_and_labels(self, X: Iterable[str], y: Iterable[Any]) -> tuple[list[str], list[Any]]:
        """Return the texts and their labels as lists of one length. A label that means out of scope becomes None."""
        labels = _object_array(y).ravel().tolist()
        texts = _texts(X)
        if len(texts) != len(labels):
            raise BadInput(f"There are {len(texts):,} texts and {len(labels):,} labels. Give one label for each text.")
        return texts, [None if self._means_out_of_scope(label) else label for label in labels]

    def _means_out_of_scope(self, label: Any) -> bool:
        """Say whether a label is missing, `unknown_label`, or one such as "oos" that is not in `keep_intents`."""
        if isinstance(label, str):
            return label == self.unknown_label or (is_a_mark(label) and label not in self.keep_intents)
        is_missing = str(label) in ("None", "nan", "<NA>")
        return is_missing or label == self.unknown_label

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that the input is a column of strings."""
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle. The model goes as the files of its folder, which later versions can read."""
        state = dict(super().__getstate__())
        if "model_" in state:
            description, files = _packed(self.model_)
            state["model_"] = description.model_dump(mode="json"), files
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickled state, and load the model from its files by way of a temporary folder."""
        super().__setstate__(state)
        if "model_" in state:
            stored_description, files = state["model_"]
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                installing.install(folder, description_from(stored_description, folder), files)
                self.model_ = load_model(folder, self._allowed_imports, None, _plain(self.threads))


def _label_by_intent(labels: list[Any]) -> dict[str, Any]:
    """Map each intent's name to the caller's label, which may be a number. Refuse mixed types, and too few intents."""
    in_scope = [label for label in labels if label is not None]
    if len({isinstance(label, str) for label in in_scope}) > 1:
        raise BadInput("Some labels are texts, and others are not. Make them all of one kind.")
    label_by_intent = {str(label): label for label in in_scope}
    if len(label_by_intent) < 2:
        raise BadInput(f"There are {len(label_by_intent)} intent(s) to train on, and 2 are needed. Check the labels.")
    return label_by_intent


def _dataset_of(texts: list[str], labels: list[Any], intents: tuple[str, ...]) -> Dataset:
    """Make a dataset of texts and their labels, with the checks that a file's rows get."""
    names = [None if label is None else str(label) for label in labels]
    given = [Row(text, name) for text, name in zip(texts, names, strict=True)]
    source = Source(Path(), Columns(intents=intents))
    rows = checked(source, given)
    return completed("memory", Contents("memory", {"train": rows}, [], set()))


def _plain(value: Any) -> Any:
    """Turn NumPy's values into Python's. A grid made with `np.arange` or SciPy's distributions hands those out."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value


def _seed(random_state: Any) -> int:
    """Return the seed that `random_state` stands for. A generator draws one, as in scikit-learn, and None is 0."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEED_COUNT))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_SEED_COUNT))
    seed = 0 if random_state is None else _plain(random_state)
    if not isinstance(seed, int) or not 0 <= seed < _SEED_COUNT:
        raise BadInput(f"random_state is {seed!r}. Give a whole number from 0 to {_SEED_COUNT - 1}, or a RandomState.")
    return seed


def _texts(given: Any) -> list[str]:
    """Return a list or a column of strings as a list, and refuse anything else."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise BadInput(f"Texts must be a list or a column of strings, and not a {type(given).__name__}.")
    column = _object_array(given)
    if column.ndim > 1 and column.shape[1:] != (1,):
        raise BadInput(f"Texts must be one column, and these have {column.shape[1]}. Give one, as in table['text'].")
    texts = column.ravel().tolist()
    for text in texts:
        if not isinstance(text, str):
            raise BadInput(f"Texts must be strings, and one is {text!r}. Drop or fill missing values first.")
    return texts


def _object_array(values: Any) -> np.ndarray:
    """Return any iterable as an array of objects. NumPy would take a generator for a single value."""
    return np.asarray(values if hasattr(values, "__len__") else list(values), object)


def _packed(model: Model) -> tuple[Description, Files]:
    """Return the description and the files of a fitted model's folder."""
    from cluster.versions import project_version
    from study.model.folder.packing import packed
    from trainers.views.torch_featurizer import TorchFeaturizer

    return packed(
        model, cast(TorchFeaturizer, model.featurizer), with_examples=True, run_id="", study_version=project_version()
    )
