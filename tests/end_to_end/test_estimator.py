"""`study.OpenIntentClassifier` in scikit-learn's hands."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict

import study
from study.estimator import _seed
from tests.support import TINY, demo_rows

pytestmark = pytest.mark.slow

TEXTS, LABELS = map(list, zip(*demo_rows(4), strict=True))
FAR = "zebras graze on the savanna"


def test_it_is_pickled_and_saved_with_its_answers(tmp_path):
    fitted = study.OpenIntentClassifier(TINY).fit(TEXTS, LABELS)
    assert fitted.predict([TEXTS[0], FAR]).tolist() == [LABELS[0], None]
    chances = fitted.predict_proba(TEXTS)
    assert np.allclose(chances.sum(1), 1)
    assert fitted.classes_[chances.argmax(1)].tolist() == LABELS
    assert fitted.score([TEXTS[0], FAR, FAR, FAR], [LABELS[0], None, "oos", LABELS[0]]) == 0.75
    again = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_allclose(again.predict_proba(TEXTS), chances, atol=1e-4)
    loaded = study.load(again.save(tmp_path / "model"))
    assert [each.intent for each in loaded.predict([*TEXTS, FAR])] == fitted.predict([*TEXTS, FAR]).tolist()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEXTS)


def test_it_is_cross_validated_and_searched_with_numbers_as_labels():
    numbers, estimator = np.unique(LABELS, return_inverse=True)[1], study.OpenIntentClassifier(TINY, unknown_label=-1)
    estimator.set_params(random_state=np.random.RandomState(0))
    predicted = cross_val_predict(estimator, np.array(TEXTS)[:, None], numbers, cv=2)
    assert predicted.dtype.kind == "i"
    assert (predicted == numbers).mean() > 0.4
    assert -1 in predicted
    search = GridSearchCV(estimator, {"open_share": [0.9, 0.05]}, cv=2, refit=False).fit(TEXTS, numbers)
    assert search.best_params_ == {"open_share": 0.05}


def scores(**options):
    model = study.OpenIntentClassifier(TINY, **options).fit(TEXTS, LABELS).model_
    return [prediction.score for prediction in model.predict([TEXTS[0], FAR])]


def test_numpys_numbers_give_what_pythons_give():
    plain = {"random_state": 3, "threads": 1, "open_share": 0.25, "settings": {"boundary.neighbours": 2}}
    of_numpy = {"random_state": np.int64(3), "threads": np.int64(1), "open_share": np.float32(0.25)}
    assert scores(**of_numpy, settings={"boundary.neighbours": np.int64(2)}) == scores(**plain)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_a_generator_decides_the_seed(generator):
    assert _seed(generator(1)) == _seed(generator(1))
    assert _seed(generator(1)) != _seed(generator(2))


def test_it_trains_with_a_recipe_and_learns_to_reject_marked_rows():
    marked = [f"{FAR} {word}" for word in ("today", "again", "slowly", "in herds", "at dawn", "all year")]
    estimator = study.OpenIntentClassifier(TINY, recipe="default", settings={"encoder.epochs": 1})
    model = estimator.fit(TEXTS + marked, LABELS + ["oos", None] * 3).model_
    assert model.settings.method == "kccl+neighbours"
    assert estimator.classes_.tolist() == sorted({*LABELS})
    assert model.predict(FAR)[0].like_out_of_scope


@pytest.mark.parametrize(
    ("options", "texts", "labels", "cause"),
    [
        ({}, TEXTS, LABELS[1:], "one label for each"),
        ({}, TEXTS, ["a"] * len(TEXTS), "2 are needed"),
        ({}, [None, *TEXTS[1:]], LABELS, "one is None"),
        ({}, [[text, text] for text in TEXTS], LABELS, "one column"),
        ({"settings": {"encoder.word": 0.1}}, TEXTS, LABELS, "Did you mean 'encoder.words'"),
        ({"open_share": 30}, TEXTS, LABELS, "between 0 and 1"),
        ({"open_share": "0.3"}, TEXTS, LABELS, "between 0 and 1"),
        ({"random_state": -1}, TEXTS, LABELS, "random_state is -1"),
        ({"random_state": 0.5}, TEXTS, LABELS, "random_state is 0.5"),
        ({"threads": 0}, TEXTS, LABELS, "threads is 0"),
        ({"settings": {"encoder.deepspeed": {"gradient_clipping": "auto"}}}, TEXTS, LABELS, '"auto"'),
    ],
)
def test_bad_input_is_refused_with_the_cause(refused, options, texts, labels, cause):
    assert cause in refused(study.OpenIntentClassifier(TINY, **options).fit, texts, labels)
