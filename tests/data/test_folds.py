"""Dealing intents and rows into folds."""

from collections import Counter

import pytest

from study.data.loading import load_dataset
from study.data.place import Place
from study.data.protocols import AllRows, CrossValidated, HeldOutDev, protocol_of
from tests.support import demo_rows, write_csv
from trainers.settings import Settings


def cross_validated(path, seed=0):
    return CrossValidated(load_dataset(str(path)), Place("bot", 1), seed)


def held(fold, known=True):
    return [row for row in fold.held_out if (row.label in fold.split.intents) == known]


def test_the_setting_and_the_files_choose_the_protocol(bot_file, bot_folder):
    def kind(path, all_rows):
        return type(protocol_of(load_dataset(str(path)), Place("bot", 1), 0, Settings(encoder={"all_rows": all_rows})))

    kinds = [kind(path, all_rows) for path in (bot_file, bot_folder) for all_rows in (False, True)]
    assert kinds == [HeldOutDev, CrossValidated, HeldOutDev, AllRows]


def test_each_repeat_hides_each_intent_once_and_every_row_validates(bot_file):
    protocol = cross_validated(bot_file)
    dealt, rows = protocol.folds(3, 2, "search"), sorted(protocol.split.train)
    assert len(rows) == 180
    for repeat in (dealt[:3], dealt[3:]):
        assert sorted(row for fold in repeat for row in held(fold, known=False)) == rows
    assert sorted(row for fold in dealt for row in held(fold)) == rows
    for fold in dealt:
        assert sorted(fold.split.train + fold.held_out) == rows
        assert not fold.split.dev
        assert [protocol.split.intents[place] for place in fold.places[:-1]] == fold.split.intents


def test_a_benchmarks_folds_have_only_train_and_dev_rows_of_its_known_intents():
    protocol = HeldOutDev(demo := load_dataset("demo"), Place("demo", 0.5), 0)
    for fold in protocol.folds(3, 2, "search"):
        rows = fold.split.train + fold.held_out
        assert {row.label for row in rows} == set(protocol.split.intents)
        assert set(rows).isdisjoint(demo.test)
        assert fold.split.dev == held(fold)


@pytest.mark.parametrize("cut", [{"shots": 3}, {"labeled_ratio": 0.2}])
def test_a_fold_learns_from_no_more_rows_of_an_intent_than_the_model_does(cut):
    protocol = HeldOutDev(load_dataset("demo"), Place("demo", 0.5, **cut), 0)
    of_model = Counter(row.label for row in protocol.split.train)
    rows = Counter(row.label for row in protocol.split.train + protocol.split.dev)
    for fold in protocol.folds(3, 2, "search"):
        left = rows - Counter(row.label for row in held(fold))
        expected = {name: min(of_model[name], left[name]) for name in fold.split.intents}
        assert Counter(row.label for row in fold.split.train) == expected
        assert set(fold.split.train).isdisjoint(fold.held_out)


def test_the_confirmation_has_the_first_seeds_folds_and_none_of_the_searchs(bot_file):
    searched, fresh = (cross_validated(bot_file).folds(3, 2, purpose) for purpose in ("search", "confirmation"))
    assert len({tuple(fold.split.train) for fold in searched + fresh}) == 12
    for seed, fold in enumerate(fresh):
        run = cross_validated(bot_file, seed).scored(0.3)
        assert (vars(run.split), run.seed) == (vars(fold.split), fold.seed)
        assert fold.split.share == len(fold.split.train) / 180


def test_three_seeds_hide_each_intent_once_whatever_order_they_know_them_in(bot_file):
    hidden = Counter()
    for seed in range(3):
        fold = (protocol := cross_validated(bot_file, seed)).scored(0.3)
        assert [protocol.split.intents[place] for place in fold.places[:-1]] == fold.split.intents
        assert (fold.labels < 0).mean() == pytest.approx(0.3, abs=0.02)
        hidden.update({row.label for row in held(fold, known=False)})
    assert hidden == Counter(protocol.dataset.intents)


def test_near_copies_are_held_out_together(tmp_path):
    rows = [(prefix + text, label) for text, label in demo_rows(4) for prefix in ("", "please ")]
    protocol = cross_validated(write_csv(tmp_path / "bot.csv", rows))
    for fold in [*protocol.folds(3, 2, "search"), *protocol.folds_of_rows()]:
        out, learnt = ({row.text.removeprefix("please ") for row in rows} for rows in (held(fold), fold.split.train))
        assert out
        assert out.isdisjoint(learnt)
