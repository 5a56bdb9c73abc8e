"""One contract for a study in a folder and in a bucket, and what only a bucket can meet."""

import signal
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import study
from study.store import bucket_client, lease
from study.store.reader import Study, files_in
from study.store.writer import open_for_writing
from tests.releases.release2 import output_of
from tests.s3_server import BUCKET, KEY, READERS_KEY, SECRET, needs_weed, serving
from tests.support import TINY, demo_rows, run_study, wait_until, work_here, write_csv
from trainers.errors import BadInput, MachineFault, WorkFailed

pytestmark = pytest.mark.slow
SEARCH = {"space": "frozen", "trials": 3, "folds": 2, "seeds": 2}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 4.0)
    return f"s3://{BUCKET}/{uuid.uuid4()}/a stüdy"


@pytest.fixture(params=["folder", pytest.param("bucket", marks=needs_weed)])
def place(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.getfixturevalue("url") if request.param == "bucket" else str(tmp_path / "a stüdy")


def on_another_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / str(uuid.uuid4())))


def test_files_are_written_listed_read_and_deleted(place):
    files = files_in(place)
    assert files.is_empty()
    assert not files.exists("a")
    assert files.read_if_there("a") is None
    for name in ("runs/b.arrow", "runs/a.arrow", "runs-2/c.gz", "runs/.hidden", "empty"):
        files.write(name, "old")
        files.write(name, "" if name == "empty" else name)
    assert files.names("runs") == ["runs/a.arrow", "runs/b.arrow"]
    assert not files.exists("runs")
    files.delete("runs/a.arrow")
    files.delete("runs/a.arrow")
    assert list(files.read_all(["runs/a.arrow", "runs/b.arrow", "empty"])) == [None, b"runs/b.arrow", b""]
    assert files.names() == ["empty", "runs-2/c.gz", "runs/b.arrow"]
    assert files.read("runs-2/c.gz") == b"runs-2/c.gz"
    with pytest.raises(BadInput, match="not empty, and is not a study"), open_for_writing(place):
        pass


def test_a_second_writer_is_refused_until_the_first_has_ended(place, monkeypatch, tmp_path):
    with open_for_writing(place) as first:
        for _ in range(2):
            with pytest.raises(BadInput, match="Another command is working"), open_for_writing(place):
                pass
            on_another_machine(monkeypatch, tmp_path)
        assert files_in(place).is_locked()
        first.save_manifest()
    assert not files_in(place).is_locked()
    with open_for_writing(place) as second:
        assert second.manifest["format"] == 2


def outcome(place):
    trials = study.trials(place).select(["number", "state", "ranking", "settings"]).to_pylist()
    return trials, sorted(study.results(place).select(["run_id", "f1_all"]).to_pylist(), key=str)


def test_a_search_goes_on_on_other_machines_and_every_command_takes_it(place, bot_file, monkeypatch, tmp_path):
    options = SEARCH | {"dataset": bot_file, "track": "tensorboard"}
    calm, steps = work_here(out="calm", **options), 0
    for stop_after in (4, 8, None):
        on_another_machine(monkeypatch, tmp_path)
        steps += work_here(out=place, stop_after=stop_after, **options)
    assert outcome(place) == outcome("calm")
    assert calm <= steps < calm + 2 * 4
    assert work_here(out=place, **options) == 0
    assert output_of("report", place).replace("\n", " ").count("over 2 seeds") == 1
    assert f"{place}: finished" in output_of("status", place, "--watch")
    names = Study(place).files.names()
    assert "optuna.journal" in names
    assert sum(name.startswith("tensorboard/") for name in names) == 3 + 2
    assert study.export(place, "model").predict("wake me at six")[0].intent == "set_alarm"

    output_of("merge", place, "calm", "--to", f"{place} merged")
    assert outcome(f"{place} merged") == outcome("calm")
    assert study.export(f"{place} merged", "again").can_explain
    output_of("remove", f"{place} merged", "--search", "frozen[model=bert_uncased_L-2_H-128_A-2]", "--yes")
    assert Study(f"{place} merged").files.names() == ["study.json"]
    for name in (*names, "study.json"):
        assert not any(key.encode() in Study(place).files.read(name) for key in (KEY, SECRET))


def test_the_results_on_earlier_rows_move_aside(place, bot_file):
    for intents in (6, 5, 4):
        write_csv(bot_file, demo_rows(intents))
        work_here(dataset=bot_file, set={"encoder.epochs": 0}, seeds=1, out=place, update=True)
    known = [study.results(place + ending)["known_classes"].to_pylist() for ending in (".v1", ".v2", "")]
    assert [[len(each) for each in runs] for runs in known] == [[6], [5], [4]]


@needs_weed
def test_the_command_writes_to_a_bucket_and_nothing_beside_itself(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = ["--set", "encoder.epochs=0", "--sweep", "boundary.keep=0.7,0.9"]
    ended = run_study("run", "--dataset", "demo", "--model", TINY, "--seeds", 2, *sweep, "--out", url)
    assert ended.returncode == 0, ended.stderr
    assert f"The study is in {url}." in ended.stderr, ended.stderr
    assert {"study.log", "figures/sweep.png"} < set(files_in(url).names())
    assert not list(tmp_path.iterdir())


HOLDER = """
import sys
from study.store import lease, writer
lease.SECONDS = 4.0
with writer.open_for_writing(sys.argv[1]) as store:
    print(flush=True)
    input()
    store.files.write("late", "from the first")
"""


def holder(url):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([sys.executable, "-c", HOLDER, url], text=True, **pipes)
    assert process.stdout.readline() == "\n", process.stderr.read()
    return process


@needs_weed
def test_a_dead_driver_holds_up_another_machine_only_until_its_lease_ends(url, monkeypatch, tmp_path, caplog):
    for elsewhere in (False, True):
        (process := holder(url)).kill()
        process.communicate()
        if elsewhere:
            on_another_machine(monkeypatch, tmp_path)
        with open_for_writing(url):
            assert ("Waiting to see" in caplog.text) == elsewhere


@needs_weed
def test_a_driver_that_was_held_up_and_replaced_writes_nothing_more(url, monkeypatch, tmp_path):
    (process := holder(url)).send_signal(signal.SIGSTOP)
    try:
        on_another_machine(monkeypatch, tmp_path)
        with open_for_writing(url):
            pass
    finally:
        process.send_signal(signal.SIGCONT)
    assert "has taken over" in process.communicate("\n")[1]
    assert not files_in(url).exists("late")


@needs_weed
def test_of_drivers_that_start_at_once_one_gets_the_lease(url, tmp_path):
    client, start = bucket_client.BucketClient(url, int), threading.Barrier(4)
    leases = [lease.Lease(client, f"{url[5:]}/.leases", tmp_path / str(number)) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(lambda each: (start.wait(), each.take())[1], leases))
    leases[taken.index(True)].give_back()
    assert sum(taken) == 1


@needs_weed
def test_a_driver_that_was_replaced_during_a_write_of_its_lease_does_not_bring_it_back(url, tmp_path, monkeypatch):
    client, folder = bucket_client.BucketClient(url, int), f"{url[5:]}/.leases"
    held, put = lease.Lease(client, folder, tmp_path / "record"), client.put
    assert held.take()

    def delayed(path, content, before):
        """As if its first attempts had failed, while another driver came and went."""
        monkeypatch.setattr(lease, "SECONDS", 0.01)
        client.delete(path)
        put(path, content, before)

    monkeypatch.setattr(client, "put", delayed)
    wait_until(lambda: held._is_lost, seconds=30)
    with pytest.raises(MachineFault, match="taken over"):
        held.check()
    assert not lease.times_of_leases(client, folder)


@pytest.mark.faults
@needs_weed
def test_an_outage_longer_than_the_lease_loses_nothing_and_a_lasting_one_is_named(url, server, monkeypatch):
    with open_for_writing(url) as store:
        server.kill()
        (restart := threading.Timer(lease.SECONDS, server.start)).start()
        store.files.write("during", "kept")
        restart.join()
        assert store.files.read("during") == b"kept"
        monkeypatch.setattr(bucket_client, "_SECONDS_LATER", 0)
        server.kill()
        with pytest.raises(WorkFailed, match="does not answer"):
            store.files.write("later", "")
    monkeypatch.setattr(bucket_client, "_SECONDS_AT_FIRST", 0)
    with pytest.raises(BadInput, match=r"Cannot reach .* AWS_ENDPOINT_URL"):
        files_in(url)
    server.start()


@needs_weed
@pytest.mark.parametrize(
    ("settings", "out", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, None, "refuses these credentials"),
        ({"AWS_ACCESS_KEY_ID": "AWRONGKEY"}, None, "refuses these credentials"),
        ({"AWS_ACCESS_KEY_ID": READERS_KEY}, None, "refuses these credentials"),
        ({}, "s3://absent/x", "There is no bucket 'absent'"),
        ({}, f"s3://{BUCKET}", "Give a bucket and a plain path"),
        ({}, f"s3://{BUCKET}/../x", "Give a bucket and a plain path"),
        ({}, f"s3://{KEY}:{SECRET}@{BUCKET}/x", "takes no keys"),
        ({}, "az://container/x", "Unknown scheme 'az://'"),
        ({}, Path("hdfs://host/x"), "Unknown scheme 'hdfs://'"),
    ],
)
def test_a_bad_bucket_is_refused_before_any_work(url, refused, monkeypatch, tmp_path, settings, out, message):
    monkeypatch.chdir(tmp_path)
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    said = refused(study.run, "demo", model=TINY, out=out or url)
    assert message in said
    assert not any(key in said for key in (KEY, SECRET, *settings.values()))
    assert not list(tmp_path.iterdir())


def test_a_url_is_never_taken_for_a_folder_of_that_name(refused):
    for call in (
        lambda: study.export("absent", "s3://bucket/model"),
        lambda: study.report("absent", output="gs://bucket/report.md"),
        lambda: study.run("s3://bucket/rows.csv"),
    ):
        assert "Only a study may be in a bucket" in refused(call)
