"""What a plan warns of, which defaults it takes, and which of a user's code it covers."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml
from pydantic import create_model

import study
from search_spaces import loader
from search_spaces.values import FIELDS
from study.fitting.workbench import Workbench
from study.operations.planning import make_plan
from study.plan import ids
from study.requests import RunRequest, SearchRequest
from study.running.jobs import RunsJob
from study.searching.definition import ids as search_ids
from tests.releases.release1 import in_a_copy  # noqa: F401
from tests.support import stored, work_here
from trainers.common.hardware import Hardware
from trainers.settings import BoundarySettings, Settings

INTENTS = {"dataset": "intents.csv", "model": "encoder", "seeds": 1}


def warnings(kind=RunRequest, **options):
    return make_plan(kind.of(INTENTS | options)).warnings


@pytest.mark.parametrize(
    ("method", "changes", "warning"),
    [
        ("msp", {"boundary.eta": 0.1}, "boundary.eta has no effect: msp does not read it."),
        ("adb", {"encoder.temperature": 0.5}, "encoder.temperature has no effect: ce does not read it."),
        ("adb", {"boundary.options.x": 1}, "boundary.options.x has no effect: adb does not read it."),
        ("adb", {"boundary.epochs": 5}, "boundary.epochs has no effect: boundary.solver is exact."),
        ("clab", {"boundary.scale": 1.2}, "boundary.scale has no effect: boundary.keep moves the threshold"),
        ("clab", {"boundary.scale": 1.2, "boundary.keep": None}, None),
        ("msp,clab", {"boundary.eta": 0.3}, None),
        ("ce+parts:TopLogit", {"boundary.eta": 0.3}, None),
    ],
)
def test_a_setting_that_no_run_uses_is_warned_of(method, changes, warning):
    found = warnings(method=method, set=changes, allow_import="parts")
    assert [line[: len(warning or "")] for line in found] == ([warning] if warning else [])


def test_ranges_count_for_what_a_search_uses():
    assert warnings(SearchRequest, method="msp", set={"boundary.threshold": 0.7})[0].startswith(
        "boundary.threshold has"
    )
    assert "solves it exactly" in warnings(SearchRequest, method="adb", set={"boundary.solver": "gradient"})[0]
    either = {"encoder.batches": {"choices": ["grouped", "sampled"]}, "encoder.negatives": 2}
    assert warnings(SearchRequest, set=either) == []


@pytest.mark.parametrize("name", loader.shipped("recipe"))
def test_a_shipped_recipe_gives_no_warning(name):
    assert warnings(recipe=name, method="msp,clab,ce+kernel") == []


def test_a_users_file_is_warned_of_too(caplog):
    Path("mine.yaml").write_text("method: msp\nencoder: {epochs: 1, epochs: 0}\nboundary: {ridge: 0.5}")
    study.run(recipe="mine.yaml", executor="process", **INTENTS)
    assert [line for line in caplog.messages if line.startswith("Warning")] == [
        "Warning: 'mine[model=encoder]' gives 'epochs' twice in one place, and only the last counts.",
        "Warning: boundary.ridge has no effect: msp does not read it.",
    ]


def test_a_winners_recipe_warns_where_it_was_not_tuned():
    work_here(dataset="intents.csv", model=None, space="one-point.yaml", trials=1, folds=2, seeds=0, out="new")
    new = shutil.copy(next(Path("new/recipes").iterdir()), "renamed.yaml")
    assert warnings(recipe=new) == []
    assert warnings(recipe=next(Path("study/recipes").iterdir())) == []
    (warning,) = warnings(recipe=new, known_ratio="0.5,1")
    assert "tuned for the known ratio 1.0, and its threshold may not suit 0.5" in warning
    assert "tuned for the dataset intents" in warnings(recipe=new, dataset="demo", known_ratio=1)[0]


@pytest.mark.parametrize("key", ["bf16", "fp16", "bfloat16", "torch_autocast"])
def test_deepspeeds_keys_for_the_precision_are_refused(key, refused):
    assert key in refused(warnings, set={"encoder.deepspeed": {key: {"enabled": True}}})


def test_a_shipped_recipe_may_change_and_its_new_runs_stand_beside_the_old(tmp_path, monkeypatch, refused):
    Path("mine.yaml").write_text("encoder: {epochs: 1}")
    options = INTENTS | {"recipe": "mine.yaml", "out": "new"}
    work_here(**options)
    later = shutil.copytree(Path(loader.__file__).parent, tmp_path / "later")
    written = yaml.safe_load((default := later / "recipes/default.yaml").read_text())
    default.write_text(yaml.safe_dump(written | {"encoder": written["encoder"] | {"warmup": 0.3}}))
    monkeypatch.setattr(loader, "__file__", str(later / "loader.py"))
    assert work_here(**options) == 1
    assert len({run["group_id"] for run in stored("new", "runs")}) == 2
    Path("mine.yaml").write_text("encoder: {warmup: 0.3}")
    assert "encoder.epochs was 1, and is 8" in refused(work_here, **options)


def test_a_new_setting_changes_no_id_until_it_is_used(monkeypatch):
    boundary = create_model("Boundary", __base__=BoundarySettings, added=(int, 7))
    later = create_model("Later", __base__=Settings, boundary=(boundary, boundary()))
    (search,) = make_plan(SearchRequest.of(INTENTS | {"per_seed": True})).searches
    definition, start = search.definition(), search.space.start
    before = search_ids.per_seed_params(definition), ids.run_id("group", 0, start)
    assert before[0]["search"].items() <= definition.items()
    for module in (ids, search_ids):
        monkeypatch.setattr(module, "Settings", later)
    monkeypatch.setitem(FIELDS, "boundary.added", boundary.model_fields["added"])
    for added in (7, 8):
        settings = later(**start.model_dump() | {"boundary": start.boundary.model_dump() | {"added": added}})
        after = search_ids.per_seed_params(definition | {"boundary.added": added}), ids.run_id("group", 0, settings)
        assert [now == then for now, then in zip(after, before, strict=True)] == [added == 7] * 2


LOSS = """
import torch
from trainers.losses import Loss, at_anchors

class Mine(Loss):
    def forward(self, vectors, logits, batch):
        {statement}
        return helper.SIGN * torch.nn.functional.cross_entropy(*at_anchors(logits, batch))
"""
OWN = {"method": "my_loss:Mine+msp", "allow_import": "my_loss", "recipe": "recipe.yaml"} | INTENTS


@pytest.fixture
def write_code(monkeypatch):
    """A loss that imports a helper, which imports a package. Each call stands for a new Python too."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("my_loss", "helper", "signs", "signs.values", "logs"):
            sys.modules.pop(name, None)

    def write(sign, statement="import helper"):
        forget()
        Path("my_loss.py").write_text(LOSS.format(statement=statement))
        Path("helper.py").write_text("from signs.values import SIGN")
        Path("signs").mkdir(exist_ok=True)
        Path("signs/values.py").write_text(f"SIGN = {sign}")

    write.as_in_a_worker = forget
    yield write
    forget()


@pytest.mark.parametrize("statement", ["import helper", "helper = __import__('importlib').import_module('helper')"])
def test_all_the_code_that_a_loss_imports_goes_to_other_machines(write_code, statement):
    write_code(1, statement)
    bundles = make_plan(RunRequest.of(OWN | {"address": "auto"})).inputs.module_bundles
    assert {name for bundle in bundles.values() for name in bundle.contents} == {
        "my_loss.py",
        "helper.py",
        "signs/values.py",
    }


def test_metadata_beside_a_loss_hides_no_helper_and_a_folder_of_logs_is_none(write_code):
    write_code(1, "import helper, logs")
    for folder in ("other-1.dist-info", "logs"):
        Path(folder).mkdir()
    Path("logs/copy.py").touch()
    assert set(make_plan(RunRequest.of(OWN)).inputs.module_bundles) == {"my_loss", "helper", "signs"}


def first_loss(before_training):
    plan = make_plan(RunRequest.of(OWN))
    before_training()
    *_, result = RunsJob(tuple(plan.runs)).steps(Workbench(plan.inputs, Hardware.of("cpu")))
    return next(point["value"] for point in result.curves if point["name"] == "loss")


def test_an_edit_to_a_helper_is_not_hidden_by_the_cache(write_code):
    write_code(1)
    assert first_loss(write_code.as_in_a_worker) > 0
    # This process still has the old code, whose encoder must not be stored as the new code's.
    Path("signs/values.py").write_text("SIGN = -1")
    assert first_loss(lambda: None) > 0
    assert first_loss(write_code.as_in_a_worker) < 0


def test_after_an_edit_a_study_is_refused_and_an_export_says_so(write_code, refused):
    write_code(1)
    work_here(out="new", **OWN)
    for sign in (1, -1):
        write_code(sign)
        study.export("new", "again", allow_import="my_loss")
        assert ("module 'my_loss' has changed" in Path("again/README.md").read_text().replace("\\", "")) == (sign < 0)
    assert "module 'my_loss' has changed" in refused(work_here, out="new", **OWN)
