"""What an export holds, what it replaces, which run it takes, and how much work it does."""

import json
import os
import shutil
import subprocess
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather

import study
from study.calibration.validator import Validator
from study.cli import app
from study.fitting.workbench import Workbench
from study.model.folder import installing
from study.model.model import Model
from study.operations.choosing import choose
from study.operations.export import build
from study.requests import ExportRequest
from study.store.merging import merge
from study.store.reader import Study
from tests.support import ROOT, Killed, before_saving, demo_rows, stored, work_here, write_csv
from trainers.detectors import kernel
from trainers.views.characters import CharacterNgrams
from trainers.views.spelling import words_of

FROZEN = {"method": "ce+kernel", "set": {"encoder.epochs": 0, "encoder.characters": 0.2}, "seeds": 1}
OWN, ALARM = demo_rows(4)[::2], demo_rows(1)[0][1]
PRIVATE = [("wake zbigniew up and call 07700900123", ALARM), ("my iban is gb29nwbk for quarkonia", "oos")]
MARKED = [(f"is {place} far from here", "oos") for place in ("vaduz", "timbuktu", "ushuaia", "tromso")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study of a file that has out-of-scope rows, and more rows added."""
    root = tmp_path_factory.mktemp("exporting")
    added = write_csv(root / "added.csv", PRIVATE)
    work_here(dataset=write_csv(root / "bot.csv", OWN + MARKED), add=added, out=root / "out", **FROZEN)
    return root / "out"


@pytest.fixture(scope="module")
def built(folder):
    """Two models, of which only the first has a file `encoder.onnx`."""
    first, second = (build(ExportRequest.of({"folder": folder, "to": "x", "open_share": s})) for s in (0.1, 0.9))
    return first._replace(files=first.files | {"encoder.onnx": b"stale"}), second


def install(folder, one):
    return installing.install(folder, one.description, one.files)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("no_examples", [False, True])
def test_no_text_of_added_or_out_of_scope_rows_is_in_a_model(folder, tmp_path, no_examples, refused):
    in_memory = before_saving(folder, tmp_path, no_examples=no_examples)
    everything = b"".join(content for name, content in contents(tmp_path).items() if name != "tokenizer.json")
    for word in ("zbigniew", "07700900123", "gb29nwbk", "quarkonia", "vaduz", "ushuaia"):
        assert word.encode() not in everything
    assert [text.encode() in everything for text, _ in OWN] == [not no_examples] * len(OWN)
    model, texts = study.load(tmp_path), [text for text, _ in PRIVATE + MARKED] + ["wakke me at half past sixx"]
    assert np.isin(model.featurizer.characters.hashes, CharacterNgrams.fitted([t for t, _ in OWN]).hashes).all()
    assert model.predict(texts) == in_memory.predict(texts)
    assert model.predict(texts)[0].intent == ALARM
    assert model.has_learnt(texts, model.embed(texts)).tolist() == [True] * (len(texts) - 1) + [False]
    if no_examples:
        assert "--no-examples" in refused(model.predict, texts, explain=True)
    else:
        assert {each.text for p in model.predict(texts, explain=True) for each in p.examples} <= {t for t, _ in OWN}


def test_the_studys_copy_of_the_rows_is_private(folder):
    assert [path.stat().st_mode & 0o777 for path in folder.glob("data/*")] == [0o600]


def test_a_script_without_spaces_leaves_no_sentence_among_the_words():
    assert words_of(["我想取消订单", "我想买iphone", "Größe 2 ändern"]) == ["größe", "ändern"]


def test_an_older_study_that_had_rows_added_ships_no_text_until_its_command_is_given_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = FROZEN | {"dataset": write_csv(Path("bot.csv"), OWN), "add": write_csv(Path("more.csv"), PRIVATE)}
    work_here(out="out", **options)
    (copy,) = Path("out/data").iterdir()
    feather.write_feather(feather.read_table(copy).drop_columns(["added", "picked"]), copy)
    study.export("out", "model")
    listed = json.loads(Path("model/examples.json").read_text())
    assert not any(listed["texts"])
    assert not listed["words"]
    assert work_here(out="out", **options) == 0
    assert study.export("out", "model").can_explain
    assert "zbigniew" not in Path("model/examples.json").read_text()


def test_exporting_again_keeps_the_folder_its_modes_and_the_users_files(built, tmp_path):
    (model := tmp_path / "model").mkdir(0o700)
    (model / "lost+found").mkdir()
    install(model, built[0])
    (model / "Dockerfile").write_text("mine")
    (model / "examples.json").chmod(0o600)
    inode = model.stat().st_ino
    assert install(model, built[1]) == []
    assert (model.stat().st_ino, model.stat().st_mode & 0o777) == (inode, 0o700)
    assert (model / "examples.json").stat().st_mode & 0o777 == 0o600
    assert {path.name for path in model.iterdir()} == {*built[1].files, "model.json", "Dockerfile", "lost+found"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")
def test_a_mount_point_takes_a_model(built, tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("this system lets nobody mount")
    try:
        for one in built:
            install(tmp_path, one)
            assert study.load(tmp_path).boundary.shift == one.description.shift
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("name", ["README.md", "model.json", "examples.json"])
def test_a_file_that_is_the_users_or_was_edited_is_never_replaced(folder, built, tmp_path, name, refused):
    (tmp_path / name).write_text("{}")
    assert "other than an exported model" in refused(study.export, folder, tmp_path)
    assert contents(tmp_path) == {name: b"{}"}
    install(model := tmp_path / "model", built[1])
    (model / name).write_text((model / name).read_text().replace(ALARM, "alarm").replace("wake", "rouse") + " ")
    before = contents(model)
    assert f"{name} changed after the export" in refused(study.export, folder, model)
    assert contents(model) == before


def test_an_older_models_card_is_kept_as_it_may_have_been_edited(built, tmp_path):
    before = contents(model := shutil.copytree(ROOT / "tests/releases/format2/int8", tmp_path / "model"))
    assert "kept as README.old.md" in install(model, built[1])[0]
    assert contents(model)["README.old.md"] == before["README.md"]
    assert "encoder.onnx" not in contents(model)


def test_a_kill_at_any_step_leaves_a_whole_model_and_nothing_stale_in_the_next(built, tmp_path, monkeypatch):
    shifts, seen = [one.description.shift for one in built], []
    install(clean := tmp_path / "clean", built[1])
    for last in count():
        install(model := tmp_path / str(last), built[1])
        steps, replace = count(), os.replace

        def dying(*paths, last=last, steps=steps, replace=replace, model=model):
            if next(steps) == last:
                # What the disk holds at that instant, before any tidying.
                shutil.copytree(model, tmp_path / f"killed-{last}")
                raise Killed
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                install(model, built[0])
                break
            except Killed:
                killed = tmp_path / f"killed-{last}"
        seen.append(study.load(killed).boundary.shift)
        install(killed, built[1])
        assert contents(killed) == contents(clean)
    assert seen == sorted(seen, key=shifts.index, reverse=True)
    assert set(seen) == set(shifts)
    assert len(set(shifts)) == 2


@pytest.mark.parametrize("given", [{"text": ["hi"]}, pa.table({"text": ["hi"]}), Path("texts.txt"), 7])
def test_a_table_or_a_dictionary_is_not_taken_for_its_names(built, given, refused):
    assert "table['text']" in refused(built[0].model.predict, given)
    assert "table['text']" in refused(built[0].model.embed, given)


def test_a_data_frame_is_refused_and_its_column_is_taken(built, refused):
    frame = pytest.importorskip("pandas").DataFrame({"text": ["wake me", "hi"]})
    assert "not a DataFrame" in refused(built[0].model.predict, frame)
    assert [p.text for p in built[0].model.predict(frame["text"])] == ["wake me", "hi"]


def test_export_trains_nothing_that_the_run_has_trained_though_it_turns_emoji_on(tmp_path, monkeypatch):
    changes = {"encoder.epochs": 1, "encoder.emoji": False}
    work_here(dataset=write_csv(tmp_path / "bot.csv", OWN), set=changes, seeds=1, out=tmp_path / "out")
    intents, train = [], Workbench.train
    monkeypatch.setattr(Workbench, "train", lambda *given: intents.append(len(given[2].intents)) or train(*given))
    assert study.export(tmp_path / "out", tmp_path / "model").settings.encoder.emoji
    # Only the confidence's folds, which hide some of the four intents.
    assert len(intents) == 3
    assert max(intents) < 4


def test_traffic_of_a_few_messages_is_refused(folder, tmp_path, refused):
    (tmp_path / "log.txt").write_text("\n".join(text for text, _ in OWN[:9]))
    assert "has 9 messages, and --traffic needs 50" in refused(
        study.export, folder, tmp_path / "m", traffic=tmp_path / "log.txt"
    )


def test_calibrating_fits_no_model_for_the_added_rows_and_judges_its_messages_once(tmp_path, monkeypatch):
    rows = demo_rows(8)
    added = write_csv(tmp_path / "added.csv", rows[1:120:4] + [(text, "oos") for text, _ in rows[120:150]])
    work_here(dataset=write_csv(tmp_path / "bot.csv", OWN), add=added, out=tmp_path / "out", **FROZEN)
    live = rows[3:120:4] + [(text, "oos") for text, _ in rows[150:180]]
    refits, judged = [], []
    refit, judge = Validator.judged_without, Model.verdict
    monkeypatch.setattr(Validator, "judged_without", lambda *given: refits.append(given[-1]) or refit(*given))
    monkeypatch.setattr(Model, "verdict", lambda *given: judged.extend(given[1]) or judge(*given))
    study.export(tmp_path / "out", tmp_path / "model", calibrate=write_csv(tmp_path / "live.csv", live))
    assert refits == []
    assert judged.count("new alarm, quarter to ten") == 1
    study.export(tmp_path / "out", tmp_path / "model")
    assert refits


def test_a_large_file_is_exported_with_three_solves_and_says_how_far_it_is(tmp_path, monkeypatch, capfd):
    work_here(dataset=write_csv(tmp_path / "bot.csv", demo_rows(20)), out=tmp_path / "out", **FROZEN)
    monkeypatch.setattr("study.calibration.validator._ENOUGH_ROWS", 200)
    solves, system = [], kernel._system
    monkeypatch.setattr(kernel, "_system", lambda *given: solves.append(len(given[0])) or system(*given))
    app(["export", str(tmp_path / "out"), "--to", str(tmp_path / "model")], standalone_mode=False)
    # The model, the model with the held-out rows, and one fold.
    assert len(solves) == 3
    assert "fold 1 of 1" in capfd.readouterr().err


def test_a_merge_exports_the_newest_rows_or_else_asks(tmp_path, monkeypatch, refused):
    monkeypatch.chdir(tmp_path)
    for intents in (4, 5):
        write_csv(Path("x.csv"), demo_rows(intents)[::3])
        work_here(dataset="x.csv", trials=1, seeds=1)
    shutil.copytree("studies/x.v1", "other")
    for order in (1, -1):
        merge([Path("studies/x.v1"), Path("studies/x")][::order], Path(f"both{order}"))
        assert len(study.export(f"both{order}", "model").intents) == 5
    merge([Path("other"), Path("studies/x")], Path("unrelated"))
    message = refused(study.export, "unrelated", "model")
    (older,) = (f"x #{digest[:6]}" for digest in Study(Path("other")).manifest["datasets"])
    assert "Choose with --dataset" in message
    assert older in message
    assert len(study.export("unrelated", "model", dataset=older).intents) == 4


def test_an_old_folder_exports_what_todays_recipe_gave(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/releases/format1", tmp_path / "format1"))
    work_here(dataset="intents.csv", model="encoder", seeds=1, out="stopped/default-recipe")
    assert len({run["group_id"] for run in stored("stopped/default-recipe", "runs")}) == 2
    study.export("stopped/default-recipe", "again")
    assert json.loads(Path("again/model.json").read_text())["settings"]["encoder"]["respell"]


def test_an_edit_to_one_dataset_moves_only_its_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = FROZEN | {"dataset": "demo,bot.csv", "table": "main", "method": "msp", "known_ratio": 0.5}
    write_csv(Path("bot.csv"), OWN)
    assert work_here(**options) == 2
    before = {run["dataset"]: run for run in stored("studies/tables", "runs")}
    write_csv(Path("bot.csv"), OWN[1:])
    assert work_here(**options) == 1
    assert work_here(**options) == 0
    assert stored("studies/tables.v1", "runs") == [before["bot"]]
    now = {run["dataset"]: run for run in stored("studies/tables", "runs")}
    assert now["demo"] == before["demo"]
    assert now["bot"]["data_digest"] != before["bot"]["data_digest"]
    assert len(study.export("studies/tables.v1", "model").intents) == 2


def test_an_older_searchs_winner_goes_before_a_plain_run(tmp_path):
    merge(
        [ROOT / "tests/releases/format1/stopped" / name for name in ("default-recipe", "default-space")],
        tmp_path / "both",
    )
    assert choose(Study(tmp_path / "both"), 0, {}).run["recipe"].endswith("-trial0")


def test_a_tables_variants_are_recipes_of_their_own(tmp_path, refused):
    options = {"dataset": "demo", "method": "clab", "set": {"encoder.epochs": 0}, "seeds": 1, "known_ratio": 0.5}
    for table in ("main", "contrastive"):
        work_here(table=table, out=tmp_path, **options)
    assert "Choose with --recipe" in refused(choose, Study(tmp_path), 0, {})


def test_a_merge_keeps_its_folder_and_that_folders_mode(folder, tmp_path):
    (tmp_path / "lost+found").mkdir()
    tmp_path.chmod(0o700)
    inode = tmp_path.stat().st_ino
    assert merge([folder], tmp_path) == len(study.results(tmp_path)) == 1
    assert (tmp_path.stat().st_ino, tmp_path.stat().st_mode & 0o777) == (inode, 0o700)
