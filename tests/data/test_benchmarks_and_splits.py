"""Benchmarks, draws and made splits."""

import csv
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from study.data import benchmarks as sources
from study.data.cutting import copy_key, cut_splits
from study.data.dataset import Row
from study.data.loading import load_dataset
from study.data.place import Place
from study.data.protocols import HeldOutDev
from study.data.readers.columns import Columns
from study.data.summary import summarise
from tests.support import TINY, demo_rows, write_csv
from trainers.common.keys import file_digest
from trainers.pretrained.model_files import find_model


def test_draws_equal_those_of_adbs_code(benchmarks):
    if not (listed := benchmarks / "known_classes.csv").exists():
        pytest.skip(f"{listed.name} is not beside the benchmarks")
    lines = list(csv.DictReader(listed.read_text().splitlines()))
    datasets = {name: load_dataset(name) for name in {line["dataset"] for line in lines}}
    assert len(lines) == 90
    for line in lines:
        dataset = datasets[line["dataset"]]
        split = HeldOutDev(dataset, Place(dataset.name, float(line["known_ratio"])), int(line["seed"])).split
        assert split.intents == line["known_classes"].split()
        counts = len(split.train), len(split.dev), sum(row.label not in split.intents for row in dataset.test)
        assert counts == tuple(int(line[name]) for name in ("train_rows", "dev_rows", "test_open_rows"))


def test_the_labelled_ratio_draws_one_number_for_each_known_row():
    demo, random = load_dataset("demo"), np.random.RandomState(3)
    known = list(random.choice(np.array(demo.intents), 10, replace=False))
    kept = [row for row in demo.train if row.label in known and random.uniform(0, 1) <= 0.6]
    assert HeldOutDev(demo, Place("demo", 0.5, 0.6), 3).split.train == kept
    assert {row.label for row in HeldOutDev(demo, Place("demo", 0.5, 0.01), 3).split.train} == set(known)


@pytest.fixture
def server(tmp_path, monkeypatch):
    files = {
        split: write_csv(tmp_path / "site/toy" / f"{split}.tsv", [(split, "a")]) for split in ("train", "dev", "test")
    }
    monkeypatch.setitem(sources.SHA256, "toy", {split: file_digest(path) for split, path in files.items()})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_a_benchmark_is_downloaded_once_and_checked(server, tmp_path, refused):
    files = sources.benchmark_files("toy", tmp_path / "data", server)
    shutil.rmtree(tmp_path / "site/toy")
    assert sources.benchmark_files("toy", tmp_path / "data", server) == files
    files["dev"].write_text("changed")
    assert "dev.tsv is not the papers' file" in refused(sources.benchmark_files, "toy", tmp_path / "data", server)


@pytest.mark.parametrize("fault", ["missing", "changed"])
def test_a_failed_download_names_the_url_the_folder_and_the_demo(server, tmp_path, refused, fault):
    served = tmp_path / "site/toy/train.tsv"
    served.unlink() if fault == "missing" else served.write_text("changed")
    message = refused(sources.benchmark_files, "toy", tmp_path / "data", server)
    assert all(part in message for part in (f"{server}/toy/train.tsv", str(tmp_path / "data/toy"), "--dataset demo"))
    assert not (tmp_path / "data/toy/train.tsv").exists()


def test_made_splits_keep_copies_on_one_side_and_lose_no_row():
    rows = [Row(*row) for row in demo_rows(4)]
    rows += [Row(f"{row.text.upper()}!", row.label) for row in rows] + [Row(row.text, "other") for row in rows[:9]]
    rows += [Row("alone", "one"), Row("this", "two"), Row("that", "two")]
    splits = cut_splits(rows, ("dev", "test"))
    keys = [{copy_key(row.text) for row in part} for part in splits.values()]
    assert sum(map(len, keys)) == len(set.union(*keys))
    assert sorted(row for part in splits.values() for row in part) == sorted(rows)
    assert {row.label for row in splits["train"]} == {row.label for row in rows}
    assert 24 <= len(splits["dev"]) <= 48
    assert {side: sorted(part) for side, part in cut_splits(rows[::-1], ("dev", "test")).items()} == {
        side: sorted(part) for side, part in splits.items()
    }


def test_near_copies_stay_on_one_side():
    rows = [Row(f"first{i} second{i} third{i} {end}", "a") for i in range(20) for end in ("now", "please")]
    splits = cut_splits(rows, ("dev", "test"))
    firsts = [{row.text.split()[0] for row in part} for part in splits.values()]
    assert list(map(len, firsts)) == [14, 3, 3]


def test_out_of_scope_rows_validate_and_test_but_are_no_class(tmp_path, refused):
    rows = [*demo_rows(4), *((text, "none") for text, _ in demo_rows(5)[-20:])]
    path = str(write_csv(tmp_path / "bot.csv", rows))
    dataset = load_dataset(path, columns=Columns(unknown_label="none"))
    assert len(dataset.intents) == 4
    train, dev, test = (sum(row.label is None for row in part) for _, part in dataset.splits())
    assert train == 0
    assert dev > 5
    assert test > 5
    assert dev + test == 20
    for learns_marked in (True, False):
        for fold in HeldOutDev(dataset, Place(dataset.name, 1), 0, learns_marked).folds(3, 1, "search"):
            scored, learnt = [row for row in fold.held_out if row.label is None], fold.split.marked
            assert len({*scored, *learnt}) == len(scored + learnt) == dev
            assert bool(learnt) == learns_marked
    assert "Did you mean 'none'" in refused(load_dataset, path, columns=Columns(unknown_label="nome"))


def test_the_summary_names_what_a_user_should_know(tmp_path):
    rows = [
        *demo_rows(2),
        ("Wake me up at half past six!", "tiny"),
        ("word " * 99, "tiny"),
        ("帮我订明天的闹钟", "Tiny"),
    ]
    dataset = load_dataset(str(write_csv(tmp_path / "bot.csv", rows)))
    summary = "\n".join(summarise(dataset, find_model(TINY).text_tokenizer(64)))
    for part in (
        "63 rows",
        "3 intents",
        "tiny (3)",
        "set_alarm (row 2) and tiny (row 62)",
        "cut at 64 tokens (row 63)",
        "can't read 1 text as words (row 64)",
    ):
        assert part in summary
