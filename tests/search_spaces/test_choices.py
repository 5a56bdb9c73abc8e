"""Spaces that choose among parts, and what a search proposes in them."""

import json
from itertools import product

import pytest

from search_spaces.loader import load
from search_spaces.space import RecipeContext
from search_spaces.tree import SpaceTree
from study.data.readability import MULTILINGUAL_MODEL, needs_multilingual_model
from study.operations.planning import make_plan
from study.requests import SearchRequest
from study.searching.proposing.proposals import Proposer
from tests.support import ROOT, TINY, demo_rows
from trainers.pretrained.model_files import find_model

OTHER = str(ROOT / "tests/releases/format1/encoder")


@pytest.fixture
def planned(bot_file, tmp_path):
    def search(space=None, **options):
        if space:
            (path := tmp_path / "mine.yaml").write_text(space)
            options["space"] = path
        return make_plan(
            SearchRequest.of({"dataset": bot_file, "model": TINY, "out": tmp_path / "o"} | options)
        ).searches[0]

    return search


def proposed(search, score):
    """The settings of all its trials. One that scores under the leader drops out."""
    proposer, ended = Proposer(search), []
    while len(ended) < search.trials and (proposal := proposer.propose(len(ended), ended, [])) is not None:
        value = score(search.space.at(proposal))
        state = "COMPLETE" if all(value >= trial["rankings"][0] for trial in ended) else "PRUNED"
        ended.append({"number": len(ended), "state": state, "rankings": [value], "proposal": json.dumps(proposal)})
    return [search.space.at(json.loads(trial["proposal"])) for trial in ended]


def trainings(tried):
    return {json.dumps(settings.training_inputs()) for settings in tried if settings.encoder.epochs}


def test_auto_holds_frozen_and_trained_candidates_and_the_papers_method():
    space = load("auto", "space")
    tree = SpaceTree(space.branches(RecipeContext("bot", 1, own_data=True)), space.strategy)
    assert (tree.start.trained_layers, tree.start.encoder.epochs, tree.start.encoder.all_rows) == (0, 0, True)
    trained = tree.nearest(tree.strategy.shortlist[0])
    listed = [tree.at(tree.nearest(entry, trained)) for entry in tree.strategy.shortlist]
    assert {"clab", "kccl+kernel", "ce+neighbours"} < {settings.method for settings in listed}
    assert {0, 6, "all"} == {settings.trained_layers for settings in listed}
    assert (listed[0].model, listed[0].trained_layers) == (tree.start.model, "all")
    assert all(
        entry.items() <= (tree.branch_of(entry).values | tree.nearest(entry, trained)).items()
        for entry in tree.strategy.shortlist
    )
    searched = {"learning_rate", "steps", "temperature", "contrastive_weight", "positives"}
    assert {f"encoder.{name}" for name in searched} < trained.keys()
    assert MULTILINGUAL_MODEL not in {model for settings in tree.corners for model in settings.models}
    assert space.resolve(RecipeContext("bot", 1, multilingual=True)).start.model == MULTILINGUAL_MODEL
    assert not space.resolve(RecipeContext("banking", 0.25)).start.encoder.all_rows


@pytest.mark.parametrize(
    ("texts", "needed"),
    [
        ([text for text, _ in demo_rows(6)], False),
        (["quiero cancelar mi pedido", "dónde está mi tarjeta", "necesito cambiar la contraseña"], True),
        (["wo bleibt meine Bestellung", "ich möchte mein Passwort ändern"], True),
        (["où est ma commande", "je voudrais annuler mon abonnement", "changer mon mot de passe"], True),
        (["我的订单在哪里", "我想取消订阅"], True),
    ],
)
def test_texts_in_other_languages_need_the_multilingual_model(texts, needed):
    assert needs_multilingual_model(texts, find_model(TINY).text_tokenizer(64)) == needed


def test_a_users_file_gets_auto_and_accuracy_and_a_benchmark_does_not(planned):
    assert [(s.space_name.base, s.metric) for s in (planned(), planned(dataset="demo"))] == [
        ("auto", "accuracy"),
        ("default", "f1"),
    ]
    assert planned(metric="f1").metric == "f1"


def test_several_models_are_chosen_among_and_join_as_views(planned):
    tree = planned(model=f"{TINY},{OTHER}").space
    assert {tuple(settings.models) for settings in tree.corners} == {
        (TINY,),
        (OTHER,),
        *product((TINY, OTHER), repeat=2),
    }


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_no_settings_are_tried_twice_and_a_small_space_ends_early(planned, sampler):
    space = "encoder: {dropout: {choices: [0.1, 0.2, 0.3, 0.5]}, batches: {choices: [grouped]}}"
    tried = proposed(planned(space, sampler=sampler, trials=9), lambda settings: settings.encoder.dropout)
    assert sorted(settings.encoder.dropout for settings in tried) == [0.1, 0.2, 0.3, 0.5]


def test_a_setting_is_searched_only_with_the_parts_that_read_it(planned):
    search = planned(
        "method: {choices: [ce+kernel, kccl+neighbours]}\n"
        "encoder: {temperature: {choices: [0.1, 0.5]}}\nboundary: {sharpness: {choices: [2, 5]}}"
    )
    ranges = {branch.start.method: set(branch.ranges) for branch in search.space.branches}
    assert ranges == {"ce+kernel": {"boundary.sharpness"}, "kccl+neighbours": {"encoder.temperature"}}
    assert len(proposed(search, lambda _: 1)) == 3


def test_a_condition_may_ask_about_a_chosen_setting(planned, refused):
    text = "encoder: {trained_layers: RANGE}\noverrides: [{when: {encoder.trained_layers: 0}, encoder: {epochs: 0}}]"
    tree = planned(text.replace("RANGE", "{choices: [0, 1]}")).space
    assert {(s.trained_layers, s.encoder.epochs) for s in tree.corners} == {(0, 0), (1, 8)}
    assert "give that choices" in refused(planned, text.replace("RANGE", "{low: 0, high: 1}"))


def test_a_training_that_lost_does_not_keep_others_from_being_tried(planned):
    losing = proposed(planned(trials=20), lambda settings: -settings.encoder.epochs)
    assert len(losing) == 20
    assert losing[1].trained_layers == "all"
    assert len(trainings(losing)) >= 8


def test_the_shortlists_views_are_tried_on_a_trained_leader(planned):
    tried = proposed(planned(trials=6), lambda settings: settings.encoder.epochs + len(settings.encoder.views))
    assert (tried[2].trained_layers, tried[2].models) == ("all", [TINY, TINY])
    assert len(trainings(tried[:5])) == 1


def test_when_nothing_is_affordable_few_offers_are_looked_at(planned):
    asked, proposer = [], Proposer(search := planned())
    assert proposer.propose(1, [], [search.space.nearest()], asked.append) is None
    assert 100 < len(asked) <= 250


def test_a_small_trained_leader_does_not_stand_in_for_the_starting_model(planned):
    tree = (search := planned(model=f"{TINY},{OTHER}")).space
    proposals = tree.nearest(), tree.nearest(tree.strategy.shortlist[0] | {"model": OTHER})
    ended = [
        {"number": number, "state": "COMPLETE", "rankings": [number], "proposal": json.dumps(proposal)}
        for number, proposal in enumerate(proposals)
    ]
    offered = tree.at(Proposer(search).propose(2, ended, []))
    assert (offered.model, offered.trained_layers) == (TINY, "all")


def test_tpe_finds_more_than_random_draws_do(planned):
    space = "encoder: {dropout: {low: 0.0, high: 0.9}, warmup: {low: 0.0, high: 0.9}}"

    def score(settings):
        return -abs(settings.encoder.dropout - 0.7) - abs(settings.encoder.warmup - 0.6)

    tpe, random = (proposed(planned(space, sampler=name, trials=30), score)[15:] for name in ("tpe", "random"))
    assert sum(map(score, tpe)) > 0.75 * sum(map(score, random))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "10"}, "with its unit"),
        ({"time": "0m"}, "with its unit"),
        ({"space": "shortlist: [{encoder.words: {low: 0.0, high: 0.5}}]"}, "shortlist has a range"),
        ({"space": "minutes: 10m"}, "'minutes' must be a number"),
        ({"space": "head_start: -1"}, "'head_start' must be a number"),
        ({"space": "encoder: {all_rows: {choices: [true, false]}}"}, "can't be searched"),
    ],
)
def test_a_search_that_cannot_work_is_refused(planned, refused, options, message):
    assert message in refused(planned, **options)
