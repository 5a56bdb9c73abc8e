import gc
import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from filelock import FileLock
from threadpoolctl import threadpool_limits

import study
from study.data.loading import load_dataset
from tests.support import TINY, demo_rows, run_in_new_process, write_csv
from trainers.errors import BadInput
from trainers.pretrained.model_files import find_model


def pytest_collection_modifyitems(items):
    """Start with the files that take longest, so that neither test process is left to finish alone."""
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.parent.name != "end_to_end", item.path not in slow_files))


def pytest_collection_finish():
    """Keep the collector from walking through the imported libraries again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """Give a temporary folder that is the same for all test processes."""
    folder = tmp_path_factory.getbasetemp()
    return folder if worker_id == "master" else folder.parent


@pytest.fixture(scope="session", autouse=True)
def own_cache(shared_folder):
    """Give all tests one cache. A test that needs an empty one sets STUDY_CACHE_DIR itself."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STUDY_CACHE_DIR", str(shared_folder / "cache"))
        patch.delenv("RAY_ADDRESS", raising=False)
        # As in a worker. A second thread slows the tiny model, and changes how numpy's products round.
        torch.set_num_threads(1)
        threadpool_limits(1)
        yield


@pytest.fixture(scope="session")
def tiny_backbone():
    from trainers.pretrained.conversion import load_backbone

    return load_backbone(find_model(TINY))


@pytest.fixture
def benchmarks():
    """The folder with the three benchmarks."""
    folder = os.environ.get("STUDY_DATA_DIR")
    if not folder or not all(Path(folder, name, "test.tsv").exists() for name in ("banking", "oos", "stackoverflow")):
        pytest.skip("the benchmarks are absent: set STUDY_DATA_DIR to their folder")
    return Path(folder)


@pytest.fixture
def bot_file(tmp_path):
    return write_csv(tmp_path / "bot.csv", demo_rows(intents=6))


@pytest.fixture
def refused():
    """Gives the message with which a call is refused."""

    def message(call, *arguments, **options):
        with pytest.raises(BadInput) as caught:
            call(*arguments, **options)
        return str(caught.value)

    return message


@pytest.fixture(scope="session")
def bot_folder(tmp_path_factory):
    """Train, dev and test files. Two of the test's intents are not in train."""
    folder, demo = tmp_path_factory.mktemp("data") / "bot", load_dataset("demo")
    for split, rows in demo.splits():
        wanted = demo.intents[: 10 if split == "test" else 8]
        write_csv(folder / f"{split}.csv", [row[:2] for row in rows if row.label in wanted])
    return folder


@pytest.fixture(scope="session")
def live_folder(tmp_path_factory):
    """A model of six of the demo's intents and a greeting. Don't change it."""
    rows = demo_rows(6) + [(text, "welcome") for text in ("hello", "hi there", "hello there", "good morning", "hey")]
    fitted = study.OpenIntentClassifier(TINY).fit(*zip(*rows, strict=True))
    return fitted.save(tmp_path_factory.mktemp("live") / "model")


@pytest.fixture(scope="session")
def live_model(live_folder):
    return study.load(live_folder)


SEARCH = f"search --space default --model {TINY} --method clab --trials 6 --seeds 2 --concurrency 1".split()


@pytest.fixture(scope="session")
def searched(shared_folder, bot_folder):
    """A whole search by the real command, in a deep folder with spaces and accents. Don't change it."""
    root = shared_folder / "searched"
    out = root.joinpath(*["a déep folder"] * 10)
    with FileLock(root.with_suffix(".lock")):
        if not (record := root / "ended.json").exists():
            ended = run_in_new_process(*SEARCH, "--dataset", bot_folder, "--out", out)
            assert ended.returncode == 0, ended.stderr
            record.write_text(json.dumps({"stdout": ended.stdout, "stderr": ended.stderr}))
    return SimpleNamespace(folder=out, **json.loads(record.read_text()))
