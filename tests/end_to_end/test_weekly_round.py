"""The weekly round: evaluating, adding labelled messages, training again, and finding missing intents."""

import csv
import io
import json
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, precision_recall_fscore_support

import study
from search_spaces.loader import shipped
from study.analysis.grouping import grouped, narrowed
from study.calibration.stored_answers import StoredAnswers
from study.cli import app
from study.data.intent_names import is_name, name_as_text
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.protocols import CrossValidated
from tests.support import ROOT, TINY, before_saving, demo_rows, stored, work_here, write_csv
from trainers.encoders.trunk import Trunk

pytestmark = pytest.mark.slow

KNOWN = demo_rows(12)
LIVE = KNOWN[1::2] + [(text, "oos") for text, _ in demo_rows(16)[360:]]
WEEKS = LIVE[::2], LIVE[1::2]


def write_files():
    for name, rows in (("intents", KNOWN[::2]), ("week1", WEEKS[0]), ("week2", WEEKS[1])):
        write_csv(Path(f"{name}.csv"), rows)
    Path("log.txt").write_text("".join(f"{text}\n" for text, _ in LIVE))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A folder with those files and a first model. Don't change its study."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("live"))
        write_files()
        work_here(dataset="intents.csv", trials=1, seeds=1, out="out")
        study.export("out", "model")
    return folder


@pytest.fixture
def command(first, monkeypatch, capfd):
    monkeypatch.chdir(first)

    def output(line):
        capfd.readouterr()
        app(shlex.split(line), standalone_mode=False)
        return capfd.readouterr().out

    return output


def test_the_pages_commands_run_and_the_second_model_is_better(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write_files()
    lines, printed = (
        re.findall(r"^(?:\$ )?study (.*?)(?: +#.*)?$", (ROOT / "docs/live.md").read_text(), re.MULTILINE),
        {},
    )
    for line in lines:
        words, _, file = line.partition(" > ")
        quick = ["--model", TINY, "--trials", 1, "--seeds", 1, "--executor", "process"] * line.startswith("search")
        app([*shlex.split(words.replace("precision 0.9", "precision 0.7")), *map(str, quick)], standalone_mode=False)
        printed[line] = capfd.readouterr().out
        if file:
            Path(file).write_text(printed[line])
    assert {line.split()[0] for line in lines} == {"search", "export", "evaluate", "discover", "predict"}
    fixed, broken = re.search(r"(\d+) fixed and (\d+) broken", "".join(printed.values())).groups()
    assert int(fixed) > int(broken)
    assert len(study.results("studies/intents.v1")) == len(study.results("studies/intents")) == 1


def test_evaluate_gives_each_intents_scores_and_the_confusions(command):
    scores, model = json.loads(command("evaluate model week1.csv --format json")), study.load("model")
    labels, predicted = [row[1] for row in WEEKS[0]], [p.intent or "oos" for p in model.predict(r[0] for r in WEEKS[0])]
    names = [each["intent"] for each in scores["intents"]]
    theirs = 100 * np.array(precision_recall_fscore_support(labels, predicted, labels=names, zero_division=0)[:3])
    assert np.array([[e[n] or 0 for e in scores["intents"]] for n in ("precision", "recall", "f1")]) == pytest.approx(
        theirs
    )
    pairs = list(zip(labels, predicted, strict=True))
    assert scores["precision"] == pytest.approx(100 * np.mean([label == p for label, p in pairs if p != "oos"]))
    for each in scores["confusions"]:
        assert each["count"] == pairs.count((each["label"] or "oos", each["predicted"] or "oos"))
    assert sum(each["count"] for each in scores["confusions"]) == sum(label != p for label, p in pairs)
    assert scores["calibration_error"] < 20
    assert not scores["warnings"]
    assert "learnt from 180 of the 180 rows" in command("evaluate model intents.csv --format json")


@pytest.mark.parametrize("options", [{"trials": 1}, {"set": {"encoder.epochs": 1}}], ids=["search", "run"])
def test_false_accepts_that_are_added_are_rejected(command, tmp_path, options):
    command(f"evaluate model week1.csv --errors {tmp_path}/errors.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "errors.csv").read_text("utf-8-sig"))))
    accepted = [row["text"] for row in rows if row["label"] == "oos"]
    assert len(accepted) > 5
    assert {row["closest_example"] for row in rows} <= {text for text, _ in KNOWN}
    more = {"add": tmp_path / "errors.csv", "seeds": 1, "out": tmp_path / "out"}
    work_here(dataset="intents.csv", **options, **more)
    answers = before_saving(tmp_path / "out", tmp_path / "model").predict(accepted)
    assert answers == study.load(tmp_path / "model").predict(accepted)
    assert not any(answer.intent for answer in answers)


def second_model(command, tmp_path, rows, **options):
    work_here(dataset="intents.csv", add=rows, trials=1, seeds=1, out=tmp_path / "out", **options)
    study.export(tmp_path / "out", tmp_path / "model")
    scores = json.loads(command(f"evaluate {tmp_path}/model week2.csv --format json"))
    return (tmp_path / "model/README.md").read_text(), scores


def test_added_live_messages_set_the_threshold_at_their_own_share(command, tmp_path):
    inside, outside = ([row for row in WEEKS[0] if (row[1] == "oos") == kind] for kind in (False, True))
    found = {}
    for name, rows in (("few", inside + outside[::6]), ("many", inside[::6] + outside)):
        card, found[name] = second_model(command, tmp_path / name, write_csv(tmp_path / f"{name}.csv", rows))
        share = sum(label == "oos" for _, label in rows) / len(rows)
        assert f"from the {len(rows)} live messages, at {share:.0%} out of scope" in card
    assert found["many"]["false_accept"] < found["few"]["false_accept"] - 15
    assert found["many"]["false_reject"] > found["few"]["false_reject"]


@pytest.mark.parametrize("as_written", [True, False])
def test_a_list_of_errors_sets_no_threshold_whatever_its_columns(command, tmp_path, as_written):
    command(f"evaluate model week1.csv --errors {tmp_path}/errors.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "errors.csv").read_text("utf-8-sig"))))
    assert 5 <= sum(row["label"] == "oos" for row in rows) <= len(rows) - 5
    plain = write_csv(tmp_path / "plain.csv", [(row["text"], row["label"]) for row in rows])
    assert (
        "only learnt from: added file 1"
        in second_model(command, tmp_path, tmp_path / "errors.csv" if as_written else plain)[0]
    )


@pytest.fixture
def doubtful(first, tmp_path):
    """The live messages of which the first model is least sure."""
    answers = study.load(first / "model").predict(text for text, _ in LIVE)
    rows = [LIVE[place] for place in np.argsort([each.confidence for each in answers])[:140]]
    assert 20 < sum(label != "oos" for _, label in rows) < 70
    return write_csv(tmp_path / "doubtful.csv", rows)


def test_added_messages_that_were_picked_for_being_doubtful_set_no_threshold(command, tmp_path, doubtful):
    card, _ = second_model(command, tmp_path, doubtful)
    assert "only learnt from: added file 1" in card
    assert "live messages, at" not in card


def test_calibrating_on_doubtful_messages_moves_neither_the_threshold_nor_the_confidence(command, tmp_path, doubtful):
    before, after = study.load("model"), study.export("out", tmp_path / "model", calibrate=doubtful)
    assert after.boundary.shift == before.boundary.shift
    assert after.confidence == before.confidence


def test_a_list_of_errors_is_learnt_from_and_scores_no_fold(command, tmp_path):
    command(f"evaluate model week1.csv --errors {tmp_path}/errors.csv")
    dataset = load_dataset("intents.csv", added=[str(tmp_path / "errors.csv")])
    errors = {row for _, rows in dataset.splits() for row in rows if row.added}
    for fold in CrossValidated(dataset, Place("intents", 1), 0, learns_marked=True).folds(3, 2, "search"):
        shown = {row for row in errors if row.label in (*fold.split.intents, None)}
        assert shown
        assert shown <= {*fold.split.train, *fold.split.marked}
        assert errors.isdisjoint(fold.held_out)


def test_traffic_teaches_the_detector_and_ships_no_text(command, tmp_path):
    in_memory, texts = before_saving("out", tmp_path, traffic="log.txt", open_share=0.4), [text for text, _ in LIVE]
    predictions = study.load(tmp_path).predict(texts)
    assert [p.score for p in predictions] == pytest.approx([p.score for p in in_memory.predict(texts)], abs=1e-5)
    rejected, learnt = re.search(
        r"rejects about ([\d.]+)%.* the (\d+) furthest", (tmp_path / "README.md").read_text()
    ).groups()
    as_read = in_memory.predict(map(in_memory.featurizer.vocabulary.redacted, texts))
    # The stated share is of new messages. The detector has learnt these, and rejects a few more of them.
    assert 0 <= 100 * np.mean([p.intent is None for p in as_read]) - float(rejected) < 3
    assert 100 * np.mean([p.intent is None for p in predictions]) == pytest.approx(float(rejected), abs=5)
    assert len(in_memory.boundary.state["unknown_rows"]) == int(learnt) <= 0.3 * len(texts)
    assert {*texts}.isdisjoint(json.loads((tmp_path / "examples.json").read_text())["texts"])


@pytest.mark.parametrize("rate", [0.1, 0.6])
def test_a_threshold_set_on_messages_of_several_clauses_holds_for_them(command, tmp_path, rate):
    others = [text for text, _ in demo_rows(20)[360:]]
    rows = [(f"{other}. {text}.", label) for other, (text, label) in zip(others, KNOWN[1::2], strict=False)]
    # Numbers and names have no say in a threshold.
    rows = [(re.sub(r"\S*\d\S*", "", text).lower(), label) for text, label in rows]
    model = study.export(
        "out", tmp_path / "model", calibrate=write_csv(tmp_path / "a.csv", rows), max_false_reject=rate
    )
    assert np.mean([p.intent is None for p in model.predict(text for text, _ in rows)]) == pytest.approx(rate, abs=0.01)


def test_folds_and_added_messages_are_judged_as_predict_does_and_encoded_once(tmp_path, monkeypatch):
    others = [text for text, _ in demo_rows(20)[360:]]
    rows = [(f"{other}\n{text.capitalize()}", label) for other, (text, label) in zip(others, LIVE[::3], strict=False)]
    settings = {"encoder.respell": False, "encoder.words": 0}
    dataset, added = write_csv(tmp_path / "bot.csv", KNOWN[::2]), write_csv(tmp_path / "mails.csv", rows)
    work_here(dataset=dataset, add=added, set=settings, trials=1, seeds=1, out=tmp_path / "out")
    encoded, encode, asked, verdict = [], Trunk.encode, [], StoredAnswers.verdict

    def recorded(self, model, held):
        asked.append((model, held, verdict(self, model, held)))
        return asked[-1][2]

    with monkeypatch.context() as patch:
        patch.setattr(Trunk, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts))
        patch.setattr(StoredAnswers, "verdict", recorded)
        study.export(tmp_path / "out", tmp_path / "model", max_false_reject=0.2)
    assert "in the live messages that it has learnt" in (tmp_path / "model/README.md").read_text()
    assert max(Counter(encoded).values(), default=0) == 1
    for model, held, found in (asked[0], asked[-1]):
        assert found.score == pytest.approx([each.score for each in model.predict(row.text for row in held)], abs=0.02)


def test_a_dev_files_other_intents_set_the_threshold_of_a_plain_run(tmp_path):
    write_csv(tmp_path / "bot/train.csv", KNOWN[::2])
    write_csv(tmp_path / "bot/dev.csv", KNOWN[1::4] + demo_rows(16)[360::2])
    work_here(dataset=tmp_path / "bot", set={"encoder.epochs": 0}, seeds=1, out=tmp_path / "out")
    study.export(tmp_path / "out", tmp_path / "model")
    assert "from the 150 live messages, at 40% out of scope" in (tmp_path / "model/README.md").read_text()


def test_reusing_with_added_rows_turns_away_the_same_share_as_before(first, command, tmp_path):
    command(f"evaluate model week1.csv --errors {tmp_path}/errors.csv")
    options = {"dataset": "intents.csv", "add": tmp_path / "errors.csv", "reuse": True, "trials": 1, "seeds": 0}
    keeps = []
    for name, more in (("same", {}), ("other", {"open_share": 0.9})):
        work_here(out=shutil.copytree(first / "out", tmp_path / name), **options, **more)
        keeps += [json.loads(winner["params"])["boundary"]["keep"] for winner in stored(tmp_path / name, "winners")]
    assert json.loads(stored("out", "winners")[0]["params"])["boundary"]["keep"] == keeps[0] > keeps[1]


def test_reusing_keeps_a_winner_that_its_space_no_longer_holds(tmp_path, monkeypatch, refused):
    options = {"dataset": write_csv(tmp_path / "bot.csv", KNOWN[::3]), "trials": 1, "seeds": 0, "out": tmp_path / "o"}
    (older := tmp_path / "auto.yaml").write_text(
        shipped("space")["auto"].read_text().replace("words: 0.2,", "words: 0.2, max_length: 9,")
    )
    with monkeypatch.context() as patch:
        patch.setattr("search_spaces.loader.shipped", lambda kind: shipped(kind) | {"auto": older})
        work_here(**options)
    write_csv(tmp_path / "bot.csv", KNOWN[1::3])
    assert "method=" in refused(work_here, reuse=True, method="ce+neighbours", **options)
    work_here(reuse=True, **options)
    (winner,) = stored(tmp_path / "o", "winners")
    assert json.loads(winner["params"])["encoder"]["max_length"] == 9


def test_errors_replace_only_a_list_of_errors_that_nobody_edited(command, tmp_path, refused):
    errors = tmp_path / "errors.csv"
    for week in ("week1", "week2"):
        command(f"evaluate model {week}.csv --errors {errors}")
    assert errors.stat().st_mode & 0o777 == 0o600
    assert "a file of its own" in refused(command, f"evaluate model {errors} --errors {errors}")
    errors.write_text(corrected := errors.read_text().replace("oos", "set_alarm", 1))
    assert "edited since" in refused(command, f"evaluate model week1.csv --errors {errors}")
    before = [write_csv(tmp_path / f"bot/{split}.csv", WEEKS[0]).read_text() for split in ("train", "test")]
    for split in ("train", "test", "dev"):
        assert "--errors" in refused(command, f"evaluate model {tmp_path}/bot --errors {tmp_path}/bot/{split}.csv")
    assert [path.read_text() for path in (tmp_path / "bot").iterdir()] == before
    assert errors.read_text() == corrected


def test_a_report_replaces_only_its_own_files(command, tmp_path, refused):
    for options in ("", "--scores auroc"):
        command(f"report out --output {tmp_path}/notes.md {options}")
    assert "AUROC" in (tmp_path / "notes.md").read_text()
    (tmp_path / "notes.md").write_text("mine")
    assert "give --output another name" in refused(command, f"report out --output {tmp_path}/notes.md")
    assert (tmp_path / "notes.md").read_text() == "mine"


def test_training_again_keeps_the_earlier_study_and_encodes_only_new_texts(tmp_path, monkeypatch, refused):
    monkeypatch.chdir(tmp_path)
    options = {
        "dataset": write_csv(Path("bot.csv"), KNOWN[::3]),
        "set": {"encoder.respell": False},
        "seeds": 1,
        "out": "o",
    }
    assert "Leave out --reuse" in refused(work_here, trials=2, reuse=True, **options)
    work_here(trials=2, **options)
    (winner,), encoded, encode = stored("o", "winners"), set(), Trunk.encode
    write_csv(Path("bot.csv"), [KNOWN[1], *KNOWN[::3], KNOWN[31]])
    assert "add --update" in refused(work_here, trials=2, **options)
    assert "encoder.respell=false" in refused(work_here, trials=2, reuse=True, **options | {"set": {}})
    # One text alone is what a trial times its predictions with.
    monkeypatch.setattr(
        Trunk, "encode", lambda self, texts: encoded.update(texts[len(texts) == 1 :]) or encode(self, texts)
    )
    work_here(trials=2, reuse=True, stop_after=2, **options)
    work_here(trials=2, reuse=True, **options)
    assert encoded <= {KNOWN[1][0], KNOWN[31][0]}
    assert stored("o.v1", "winners") == [winner]
    (trial,) = stored("o", "trials")
    assert json.loads(trial["params"])["encoder"] == json.loads(winner["params"])["encoder"]
    assert work_here(trials=2, reuse=True, **options) == 0
    model = study.export("o", "model")
    texts = [name_as_text(row.label) if is_name(row) else row.text for row in model.examples.rows]
    assert model.embed(texts) == pytest.approx(model.examples.features.vectors, abs=0.02)


def test_predictions_have_confidences_and_can_keep_their_rows_other_columns(command, tmp_path):
    path = write_csv(tmp_path / "log.csv", [(7, KNOWN[0][0], "=1+1"), (8, "", "x")], ("id", "text", "intent"))
    known, empty = map(json.loads, command(f"predict model --input {path} --keep-columns --format jsonl").splitlines())
    chances = [candidate["confidence"] for candidate in known["candidates"]]
    assert known["confidence"] == chances[0] > 0.9
    assert sum(chances) <= 1
    assert empty["confidence"] == 0
    assert (known["columns"], empty["columns"]["id"]) == ({"id": "7", "intent": "=1+1"}, "8")
    row, _ = csv.DictReader(io.StringIO(command(f"predict model --input {path} --keep-columns --format csv")))
    assert (row["id"], row["input_intent"], row["intent"]) == ("7", "'=1+1", KNOWN[0][1])


def test_discover_groups_only_the_rejected_messages_unless_told_otherwise(command, tmp_path, refused):
    rejected = [p.text for p in study.load("model").predict(text for text, _ in LIVE) if p.intent is None]
    assert [
        json.loads(line)["text"] for line in command("discover model log.txt --format jsonl").splitlines()
    ] == rejected
    groups = [
        json.loads(line)["group"]
        for line in command("discover model log.txt --all --groups 16 --format jsonl").splitlines()
    ]
    assert adjusted_rand_score([label for _, label in KNOWN[1::2] + demo_rows(16)[360:]], groups) > 0.2
    assert sorted(sizes := np.bincount(groups)[1:].tolist(), reverse=True) == sizes
    assert "Lower --groups" in refused(command, "discover model log.txt --groups 999")
    (tmp_path / "few.txt").write_text("\n\n")
    assert command(f"discover model {tmp_path}/few.txt").startswith("0 groups")


def test_the_number_of_groups_is_found_also_beyond_the_sample():
    random = np.random.default_rng(0)
    truth, centres = random.integers(0, 6, 7000), random.normal(size=(6, 300))
    vectors = narrowed(np.array_split((centres[truth] + random.normal(size=(7000, 300))).astype(np.float32), 14))
    assert vectors.shape == (7000, 256)
    assert adjusted_rand_score(truth, grouped(vectors, None)) > 0.99
