"""What programs written against releases 1, 2 and 3 rely on. Later releases may add to it."""

import csv
import json
from pathlib import Path

import pytest
import typer

import study
from study.cli import app
from tests.releases import release2, release3
from tests.releases.release1 import NEW, in_a_copy, parameters_of, pinned, table  # noqa: F401
from tests.support import work_here, write_csv

PINNED = {1: pinned, 2: release2.pinned, 3: release3.pinned}
# A default may change, but only on purpose. Without --sampler, a search takes the sampler of its space.
NEW_DEFAULTS = {("search", "--sampler"): None}


@pytest.mark.parametrize(("release", "name"), [(n, name) for n in PINNED for name in PINNED[n]("commands")])
def test_a_command_takes_what_it_took(release, name):
    then, now = PINNED[release]("commands")[name], parameters_of(typer.main.get_command(app).commands[name])
    for parameter, facts in then.items():
        # To repeat what could not be repeated, or to leave out what was required, breaks no program.
        allowed = facts | {
            "default": NEW_DEFAULTS.get((name, parameter), facts["default"]),
            "repeats": facts["repeats"] or now[parameter]["repeats"],
            "required": facts["required"] and now[parameter]["required"],
        }
        assert now[parameter] == allowed, parameter
    assert [parameter for parameter in now if parameter not in then and now[parameter]["required"]] == []


def test_import_study_offers_what_it_did():
    names = {"BadInput", "Prediction", "WorkFailed", "export", "load", "results", "run", "search"}
    assert names <= {name for name in study.__all__ if callable(getattr(study, name))}
    assert issubclass(study.BadInput, ValueError)
    assert issubclass(study.WorkFailed, RuntimeError)


def test_a_prediction_has_its_fields_in_their_order():
    prediction = study.Prediction("hello", None, "greet", 0.5, ())
    fields = {"text": "hello", "intent": None, "nearest": "greet", "score": 0.5, "candidates": (), "examples": ()}
    assert {name: getattr(prediction, name) for name in fields} == fields
    assert study.Prediction(**fields) == prediction
    of_release_2 = fields | {"truncated": True, "confidence": 0.25}
    assert {name: getattr(study.Prediction(*of_release_2.values()), name) for name in of_release_2} == of_release_2


def test_load_and_predict_take_their_keywords():
    model = study.load(model=Path("parts-model"), allow_import=["parts"])
    assert model.intents == json.loads(Path("parts-model/model.json").read_text())["intents"]
    (prediction,) = model.predict(texts="will it rain", explain=False)
    assert isinstance(prediction, study.Prediction)
    assert (prediction.text, prediction.intent, prediction.examples) == ("will it rain", "play_music", ())


COLUMNS = {"text_column": "text", "label_column": "label", "unknown_label": "other"}
OF_SEARCH_AND_RUN = COLUMNS | {
    "dataset": "intents.csv",
    "known_ratio": 1.0,
    "method": "clab",
    "seeds": 1,
    "model": "encoder",
    "set": {"encoder.dropout": 0.2},
    "out": "new",
    "data_dir": "data",
    "allow_import": "parts",
    "address": "local",
    "cpus_per_trial": 1,
    "gpus_per_trial": 0,
    "ranks": 1,
    "deepspeed": "deepspeed.json",
    "concurrency": 1,
    "wait": 60,
}
KEYWORDS = {
    "search": {"space": "one-point.yaml", "trials": 1, "folds": 2, "open_share": 0.4, "metric": "f1", "per_seed": True},
    "run": {"recipe": "recipe.yaml", "labeled_ratio": 0.5, "table": "main"},
}


@pytest.mark.parametrize("name", KEYWORDS)
def test_search_and_run_take_their_keywords(name):
    Path("deepspeed.json").write_text('{"steps_per_print": 1000}')
    Path("intents.csv").write_text(Path("intents.csv").read_text() + "tell me a joke,other\n")
    keywords = OF_SEARCH_AND_RUN | KEYWORDS[name]
    # With nothing left to do, the call starts no Ray.
    work_here(**keywords)
    assert getattr(study, name)(**keywords) == Path("new")
    assert study.results("new")["run_id"].to_pylist() == table("new", "runs")["run_id"].to_pylist()
    assert study.results("new")["seed"].to_pylist() == [0]
    with pytest.raises(study.BadInput, match="seedz"):
        getattr(study, name)("intents.csv", seedz=1)


def test_export_takes_its_keywords():
    chosen = {"dataset": "intents", "known_ratio": 1, "labeled_ratio": 1, "method": "clab", "recipe": "space-trial0"}
    places = {"folder": "study", "to": "again", "model": "encoder", "data_dir": "data", "allow_import": "parts"}
    # Rows that the model has learnt would not count.
    with Path("intents.csv").open() as file:
        live = {f"well {row['text']}": row["label"] for row in csv.DictReader(file)}
    write_csv(Path("live.csv"), live.items())
    model = study.export(seed=1, max_false_reject=0.25, calibrate="live.csv", **chosen, **places, **COLUMNS)
    (run,) = (run for run in table("study", "runs").to_pylist() if run["seed"] == 1)
    assert json.loads(Path("again/model.json").read_text())["run_id"] == run["run_id"]
    assert sum(prediction.intent is None for prediction in model.predict(list(live))) == pytest.approx(10, abs=1)
    files = {"model.json", "model.safetensors", "tokenizer.json", "examples.json", "README.md"}
    assert files <= {path.name for path in Path("again").iterdir()}


@pytest.mark.parametrize("release", PINNED)
def test_the_stored_tables_have_their_columns(release):
    columns = PINNED[release]("columns")
    work_here(out="new", **NEW["search"])
    # The recipe lacks the option that this detector reads.
    failing = {"recipe": "recipe.yaml", "method": "ce+parts:TopLogit", "allow_import": "parts"}
    work_here(dataset="intents.csv", model=None, seeds=1, out="new", **failing)
    tables = [(name, table("new", name)) for name in columns] + [("runs", study.results("new"))]
    for name, stored in tables:
        assert columns[name].items() <= {field.name: str(field.type) for field in stored.schema}.items()
