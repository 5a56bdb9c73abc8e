"""`study.OpenIntentClassifier`: a model behind scikit-learn's interface."""

import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from study.data.dataset import Row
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

_SEEDS = 2**32


class OpenIntentClassifier(ClassifierMixin, BaseEstimator):
    """Names a text's intent, or gives `unknown_label`. It needs neither Ray nor a study.

    By default it is a frozen encoder under the `kernel` detector. `recipe` may be a search's winner, and `settings`
    holds what `--set` takes, as in {"encoder.words": 0.3}. The threshold suits `open_share` of unknown texts.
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
        self.model, self.method, self.recipe, self.settings = model, method, recipe, settings
        self.open_share, self.unknown_label, self.keep_intents = open_share, unknown_label, keep_intents
        self.random_state, self.threads, self.allow_import = random_state, threads, allow_import

    def fit(self, X: Iterable[str], y: Iterable[Any]) -> Self:
        """It learns to reject the rows whose label is missing, `unknown_label`, or one such as "oos"."""
        from study.operations.fit import fitted_model

        texts, labels = self._rows(X, y)
        seed, open_share, threads = _seed(self.random_state), _plain(self.open_share), _plain(self.threads)
        if not isinstance(open_share, float) or not 0 < open_share < 1:
            raise BadInput(f"open_share is {open_share!r}. Give a share between 0 and 1.")
        if not isinstance(threads, int) or threads < 1:
            raise BadInput(f"threads is {threads!r}. Give a whole number from 1.")
        kinds = {isinstance(label, str) for label in labels if label is not None}
        if len(kinds) > 1:
            raise BadInput("Some labels are texts, and others are not. Make them all of one kind.")
        classes = {str(label): label for label in labels if label is not None}
        if len(classes) < 2:
            raise BadInput(f"There are {len(classes)} intent(s) to train on, and 2 are needed. Check the labels.")
        given = (Row(text, None if label is None else str(label)) for text, label in zip(texts, labels, strict=True))
        rows = checked(Source(Path(), Columns(intents=tuple(classes))), given)
        dataset = completed("memory", Contents("memory", {"train": rows}, [], set()))
        named = {name: str(value) for name, value in (("model", self.model), ("method", self.method)) if value}
        recipe, changes = str(self.recipe) if self.recipe else None, {**_plain(self.settings or {}), **named}
        self.model_ = fitted_model(dataset, recipe, changes, open_share, seed, threads, self._allowed_imports)
        self.classes_ = np.unique([classes[name] for name in self.model_.intents])
        return self

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """An array of objects if `unknown_label` is None."""
        check_is_fitted(self)
        labels: dict[str | None, Any] = {str(label): label for label in self.classes_.tolist()}
        found = [labels.get(each.intent, self.unknown_label) for each in self.model_.predict(_texts(X))]
        is_alike = isinstance(_plain(self.unknown_label), type(self.classes_[0].item()))
        return np.array(found, None if is_alike else object)

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        """[texts, classes]: each intent's chance, if the text is of one at all. So a row adds up to 1."""
        check_is_fitted(self)
        places = {str(label): place for place, label in enumerate(self.classes_.tolist())}
        predictions, sharpness = self.model_.predict(_texts(X), top=RANKS), self.model_.confidence.of_gap
        chances = np.zeros((len(predictions), len(places)))
        for row, prediction in zip(chances, predictions, strict=True):
            for each in prediction.candidates:
                row[places[each.intent]] = np.exp(sharpness * (prediction.candidates[0].distance - each.distance))
        return chances / chances.sum(1, keepdims=True)

    def score(self, X: Iterable[str], y: Iterable[Any], sample_weight: Any = None) -> float:
        """The accuracy. A text whose label is no intent of the model is right if it is rejected."""
        check_is_fitted(self)
        (texts, labels), names = self._rows(X, y), {label: str(label) for label in self.classes_.tolist()}
        right = [
            each.intent == names.get(label) for each, label in zip(self.model_.predict(texts), labels, strict=True)
        ]
        return float(np.average(right, weights=sample_weight))

    def save(self, folder: str | Path) -> Path:
        """As `study export` would, for `study.load`, `predict`, `serve` and `update`."""
        check_is_fitted(self)
        installing.refuse_replacing(Path(folder))
        installing.install(Path(folder), *_packed(self.model_))
        return Path(folder)

    @property
    def _allowed_imports(self) -> Collection[str]:
        return [self.allow_import] if isinstance(self.allow_import, str) else self.allow_import

    def _rows(self, X: Iterable[str], y: Iterable[Any]) -> tuple[list[str], list[Any]]:
        """With None for out of scope."""
        labels = np.asarray(y if hasattr(y, "__len__") else list(y), object).ravel().tolist()
        if len(texts := _texts(X)) != len(labels):
            raise BadInput(f"There are {len(texts):,} texts and {len(labels):,} labels. Give one label for each text.")
        return texts, [None if self._is_unknown(label) else label for label in labels]

    def _is_unknown(self, label: Any) -> bool:
        if isinstance(label, str):
            return label == self.unknown_label or (is_a_mark(label) and label not in self.keep_intents)
        return str(label) in ("None", "nan", "<NA>") or label == self.unknown_label

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as the files of its folder, which later versions read."""
        state = dict(super().__getstate__())
        if "model_" in state:
            description, files = _packed(self.model_)
            state["model_"] = description.model_dump(mode="json"), files
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            description, files = state["model_"]
            with tempfile.TemporaryDirectory() as scratch:
                installing.install(Path(scratch), description_from(description, Path(scratch)), files)
                self.model_ = load_model(Path(scratch), self._allowed_imports, None, _plain(self.threads))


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
    """Draw one from a generator, as scikit-learn's own estimators do. None stands for 0."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEEDS))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_SEEDS))
    seed = 0 if random_state is None else _plain(random_state)
    if not isinstance(seed, int) or not 0 <= seed < _SEEDS:
        raise BadInput(f"random_state is {seed!r}. Give a whole number from 0 to {_SEEDS - 1}, or a RandomState.")
    return seed


def _texts(given: Any) -> list[str]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise BadInput(f"Texts must be a list or a column of strings, and not a {type(given).__name__}.")
    column = np.asarray(given if hasattr(given, "__len__") else list(given), object)
    if column.ndim > 1 and column.shape[1:] != (1,):
        raise BadInput(f"Texts must be one column, and these have {column.shape[1]}. Give one, as in table['text'].")
    if strays := [text for text in column.ravel() if not isinstance(text, str)]:
        raise BadInput(f"Texts must be strings, and one is {strays[0]!r}. Drop or fill missing values first.")
    return column.ravel().tolist()


def _packed(model: Model) -> tuple[Description, Files]:
    from cluster.versions import project_version
    from study.model.folder.packing import packed
    from trainers.views.torch_featurizer import TorchFeaturizer

    return packed(
        model, cast(TorchFeaturizer, model.featurizer), with_examples=True, run_id="", study_version=project_version()
    )
