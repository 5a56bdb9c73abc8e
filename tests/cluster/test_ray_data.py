"""The Ray Data script of docs/many-texts.md, on two machines of testbed.py."""

import shutil
from itertools import cycle, islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import study
from tests.cluster import testbed
from tests.cluster.testbed import ADDRESSES, HOME
from tests.support import ROOT, code_blocks, demo_rows

pytestmark = pytest.mark.cluster

NODES = ("head", "worker1")
# With ONNX, no actor spends seconds on importing torch.
MODEL = ROOT / "tests/releases/format2/int8"
# These are more blocks than Ray queues for one actor.
ROWS = 6 * 512
# Each node has room for one actor, and a second core for reading and writing.
SETTINGS = (
    f"""export PYTHONPATH={ROOT}:$PYTHONPATH RAY_OVERRIDE_RESOURCES='{{"CPU": 2, "actor": 1}}' RAY_AUTH_MODE=token """
    "RAY_AUTH_TOKEN=only-for-this-test RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL= "
    # By default, eight processes would start to read one file's footer.
    "RAY_DATA_PARQUET_FOOTER_NUM_ACTORS=1"
)
# Without the wait, so few rows could be done before the second actor is up.
WITH_NODE = """
import socket, time
from ray.experimental import internal_kv

def with_node(batch):
    internal_kv._internal_kv_put(f"scoring on {socket.gethostname()}", "yes")
    deadline = time.monotonic() + 120
    while len(internal_kv._internal_kv_list("scoring on ")) < 2:
        assert time.monotonic() < deadline, "no second node has got a batch"
        time.sleep(0.1)
    return batch.append_column("node", pa.array([socket.gethostname()] * len(batch)))
"""


def script_of_the_page():
    """Return the page's script, with its actors on different nodes, and a column that says which has scored a row."""
    (script,) = code_blocks("many-texts.md", "python")
    script = script.replace("num_cpus=1,", 'num_cpus=1, resources={"actor": 1},')
    return WITH_NODE + script.replace("return batch", "return with_node(batch)")


def test_two_nodes_give_the_models_answers():
    distinct_texts = [None, *(text for text, _ in demo_rows(8)[::8])]
    texts = list(islice(cycle(distinct_texts), ROWS))
    messages = pa.table({"id": range(len(texts)), "text": texts})
    with testbed.testbed() as bed:
        bed.boot("worker1")
        for name in NODES:
            # A copy on each node stands for a bucket.
            (folder := bed.home(name) / "messages").mkdir()
            (bed.home(name) / "answers").mkdir()
            pq.write_table(messages, folder / "week.parquet")
            # Without this file, Ray would ask which cloud it is on.
            (bed.home(name) / "ray_bootstrap_config.yaml").write_text("{}")
        shutil.copytree(MODEL, bed.home("head") / "model")
        (bed.home("head") / "score.py").write_text(script_of_the_page())
        start = f"{SETTINGS} && ray start --object-store-memory 200000000 --node-ip-address"
        bed.run("head", f"{start} {ADDRESSES['head']} --head --include-dashboard false")
        bed.run("worker1", f"{start} {ADDRESSES['worker1']} --address {ADDRESSES['head']}:6379")
        bed.run("head", f"{SETTINGS} && python score.py model {HOME}/messages {HOME}/answers 2")
        parts = [pq.read_table(path) for name in NODES for path in (bed.home(name) / "answers").glob("*.parquet")]
    answers = pa.concat_tables(parts).sort_by("id").to_pydict()
    expected = list(islice(cycle(study.load(MODEL).predict([text or "" for text in distinct_texts])), len(texts)))
    assert answers["text"] == texts
    assert answers["predicted"] == [prediction.intent for prediction in expected]
    assert answers["confidence"] == pytest.approx([prediction.confidence for prediction in expected], abs=1e-4)
    assert set(answers["node"]) == set(NODES)
