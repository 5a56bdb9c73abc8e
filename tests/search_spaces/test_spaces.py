import re
from itertools import product

import numpy as np
import pytest

from search_spaces.loader import as_recipe, load, shipped
from search_spaces.ranges import Interval
from search_spaces.space import RecipeContext
from search_spaces.values import FIELDS, as_typed, from_settings
from study.tables import TABLES
from tests.support import ROOT
from trainers.settings import DETECTOR_SETTINGS, LOSS_SETTINGS
from trainers.settings.methods import DETECTORS, LOSSES

BANKING = RecipeContext("banking", 0.25)
METHODS = sorted({line.method for table in TABLES.values() for line in table.lines} | {"kccl+neighbours"})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["best", "default"])
def test_a_space_that_builds_on_a_recipe_searches_every_method_from_it(name, method):
    space, recipe = (load(name, kind).resolve(BANKING, method) for kind in ("space", "recipe"))
    assert space.start == recipe.start
    assert space.ranges
    assert not recipe.ranges
    assert all(span.holds(from_settings(recipe.start)[key]) for key, span in space.section("encoder").items())


@pytest.mark.parametrize("kind", ["recipe", "space"])
@pytest.mark.parametrize("name", shipped("recipe"))
def test_each_shipped_file_takes_any_loss_with_any_detector(name, kind):
    space = load(name, kind)
    for loss, detector in product(LOSSES, DETECTORS):
        parts = space.resolve(BANKING, f"{loss}+{detector}").start.parts
        assert (parts.loss, parts.detector) == (loss, detector)


def test_the_default_recipe_is_fair():
    settings = {method: load("default", "recipe").resolve(BANKING, method).start for method in METHODS}
    assert len({str(each.encoder) for each in settings.values()}) == 1
    for method in ("msp", "doc", "openmax", "deepunk"):
        assert settings[method].boundary.model_dump(exclude_defaults=True).keys() <= {"centred", "revised"}
    assert settings["msp"].training_inputs() == settings["adb"].training_inputs()


def test_later_clauses_and_changes_win(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "encoder: {epochs: 5, learning_rate: {low: 2e-5, high: 1e-3, log: true}}\n"
        "overrides:\n  - when: {dataset: oos, method: kccl+adbes}\n    encoder: {epochs: 6}\n"
    )
    space = load(str(path), "space")
    assert [space.resolve(RecipeContext(name, 0.5)).start.encoder.epochs for name in ("banking", "oos")] == [5, 6]
    assert space.resolve(BANKING).ranges == {"encoder.learning_rate": Interval(low=2e-5, high=1e-3, log=True)}
    changed = space.changed({"encoder.learning_rate": 0.1})
    assert (str(changed.name), changed.resolve(BANKING).ranges) == ("mine[encoder.learning_rate=0.1]", {})


def test_a_written_recipe_reads_back_the_same(tmp_path):
    settings = load("paper", "recipe").changed({"encoder.options.x": 1}).resolve(BANKING, "adb").start
    (path := tmp_path / "winner.yaml").write_text(
        as_recipe("paper-trial3", settings, {"dataset": "banking", "known_ratio": 0.25})
    )
    recipe = load(str(path), "recipe")
    assert (str(recipe.name), recipe.resolve(RecipeContext("oos", 0.5, own_data=True)).start) == (
        "paper-trial3",
        settings,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("encoder: {epoch: 3}", "Did you mean 'encoder.epochs'"),
        ("encoder: {epochs: {low: 5, high: 2}}", "low (5) is above high (2)"),
        ("encoder: {epochs: {low: 1.5, high: 4}}", "encoder.epochs"),
        ("encoder: {dropout: {low: 0, high: 0.5, log: true}}", "above 0"),
        ("encoder: {dropout: {low: 0, high: 2}}", "encoder.dropout is 2.0"),
        ("encoder: {head: {choices: [none, tanh]}}", "'tanh'"),
        ("encoder: {batches: shuffled}", "kccl needs positives"),
        ("encoder: {deepspeed: {zero_optimization: {stage: 3}}}", "0, 1 or 2"),
        ("method: kcl+adbs", "Did you mean"),
        ("overrides: [{when: {datset: oos}}]", "Did you mean 'dataset'"),
        ("format: 2", "Upgrade study"),
        ("format: .inf", "Its format is 'inf'"),
        ("model: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("[1, 2", "bad.yaml"),
    ],
)
def test_a_bad_space_is_refused_with_its_cause(tmp_path, refused, content, cause):
    (path := tmp_path / "bad.yaml").write_text(content)
    assert cause in refused(lambda: load(str(path), "space").resolve(BANKING))


@pytest.mark.parametrize("version", ["1", "1.0", "'1'"])
def test_the_format_may_be_spelt_in_any_way(tmp_path, version):
    (path := tmp_path / "mine.yaml").write_text(f"format: {version}\nmethod: msp")
    assert load(str(path), "recipe").resolve(BANKING).start.method == "msp"


def test_the_setting_decides_whether_a_range_is_whole():
    changes = {"encoder.epochs": {"low": 2.0, "high": 6.0}, "boundary.eta": {"low": 0, "high": 1}}
    ranges = load("default", "recipe").changed(changes).resolve(BANKING).ranges
    assert (ranges["encoder.epochs"].whole, ranges["boundary.eta"].whole) == (True, False)


def test_ranges_are_covered_evenly():
    shares = (np.arange(300) + 0.5) / 300
    assert np.bincount([Interval(low=1, high=3).at(share) for share in shares]).tolist() == [0, 100, 100, 100]
    assert Interval(low=1e-4, high=1.0, log=True).at(0.5) == pytest.approx(1e-2)


def readers_of(key):
    section, name = key.split(".")
    parts = LOSS_SETTINGS if section == "encoder" else DETECTOR_SETTINGS
    found = {part: own.model_fields[name] for part, own in parts.items() if name in own.model_fields}
    return found, "all" if len(found) == len(parts) else ", ".join(found)


def test_parts_that_share_a_settings_name_agree_on_its_values():
    for key in FIELDS:
        assert len({str((f.annotation, f.default, f.metadata)) for f in readers_of(key)[0].values()}) == 1, key


def test_the_docs_give_each_setting_with_its_default_and_who_reads_it():
    _, *tables = re.split(r"## `(\w+)`", (ROOT / "docs/all-settings.md").read_text())
    documented = {}
    for section, table in zip(tables[::2], tables[1::2], strict=True):
        for name, default, readers in re.findall(r"^\| `(\w+)` \| `(.+?)` \| (.+?) \| \S.* \|$", table, re.MULTILINE):
            documented.setdefault((f"{section}.{name}", default), set()).update(readers.split(", "))
    declared = {(key, as_typed(field.default)): set(readers_of(key)[1].split(", ")) for key, field in FIELDS.items()}
    assert documented == declared
