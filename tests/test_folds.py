"""Dealing intents and rows into folds."""

from collections import Counter

import numpy as np
import pytest

from study.data import folds, protocol
from study.data.loading import load_dataset
from tests.support import demo_rows, write_csv


@pytest.fixture
def bot(bot_file):
    dataset = load_dataset(str(bot_file))
    whole = protocol.open_set_split(dataset, 1, 1, 0, all_rows=True)
    return dataset, whole, whole.source(dataset, "train")


def test_each_repeat_hides_each_intent_once_and_every_row_validates(bot):
    dataset, whole, rows = bot
    dealt = folds.deal(dataset, whole, 3, 2, 0, "search")
    for repeat in (dealt[:3], dealt[3:]):
        assert sorted(row for fold in repeat for row in fold.unknown) == list(range(180))
    assert sorted(row for fold in dealt for row in fold.held) == list(range(180))
    for fold in dealt:
        assert sorted([*fold.open_set.train, *fold.held_out]) == list(range(180))
        assert {rows[row].label for row in fold.unknown}.isdisjoint(fold.open_set.known)
        assert [whole.known[place] for place in fold.places[:-1]] == fold.open_set.known


def test_a_benchmarks_folds_have_only_train_and_dev_rows_of_its_known_intents():
    demo = load_dataset("demo")
    whole, rows = protocol.open_set_split(demo, 0.5, 1, 0), demo.train + demo.dev
    for fold in folds.deal(demo, whole, 3, 2, 0, "search"):
        assert {rows[row].label for row in [*fold.open_set.train, *fold.held_out]} == set(whole.known)


def test_the_confirmation_and_the_runs_have_other_folds_than_the_search(bot):
    dataset, whole, _ = bot
    dealt = [fold for purpose in ("search", "confirmation") for fold in folds.deal(dataset, whole, 3, 2, 0, purpose)]
    dealt += [folds.of_run(dataset, whole, seed) for seed in range(6)]
    assert len({tuple(fold.held) for fold in dealt}) == 18


def test_three_seeds_hide_each_intent_once_whatever_order_they_know_them_in(bot):
    dataset, _, rows = bot
    hidden = Counter()
    for seed in range(3):
        whole = protocol.open_set_split(dataset, 1, 1, seed, all_rows=True)
        fold = folds.of_run(dataset, whole, seed).at_share(0.3, seed)
        assert [whole.known[place] for place in fold.places[:-1]] == fold.open_set.known
        assert len(fold.unknown) / len(fold.held_out) == pytest.approx(0.3, abs=0.02)
        hidden.update({rows[row].label for row in fold.unknown})
    assert hidden == Counter(dataset.intents)


def test_near_copies_are_held_out_together(tmp_path):
    rows = [(prefix + text, label) for text, label in demo_rows(4) for prefix in ("", "please ")]
    dataset = load_dataset(str(write_csv(tmp_path / "bot.csv", rows)))
    whole = protocol.open_set_split(dataset, 1, 1, 0, all_rows=True)
    texts = np.array([row.text.removeprefix("please ") for row in whole.source(dataset, "train")])
    for fold in [*folds.deal(dataset, whole, 3, 2, 0, "search"), *folds.deal_rows(dataset, whole, 0)]:
        assert len(fold.held) and set(texts[fold.held]).isdisjoint(texts[fold.open_set.train])
