"""Tables, recipes and classes that Python callers hand over as objects."""

import datasets
import pandas as pd
import pyarrow as pa

import study
from study.operations.in_memory import InMemory
from study.operations.planning import make_plan
from study.requests import RunRequest
from tests.support import TINY, demo_rows


def planned(**options):
    in_memory = InMemory.taken_from(options := {"model": TINY, "seeds": 1, "out": "absent"} | options)
    return make_plan(RunRequest.of(options), in_memory)


def test_every_kind_of_table_gives_the_rows_that_a_file_gives(bot_file):
    frame = pd.DataFrame(demo_rows(6), columns=["text", "label"], index=range(500, 320, -1))
    hub = datasets.Dataset.from_pandas(frame).class_encode_column("label")
    expected = planned(dataset=bot_file).inputs.datasets["bot"].digest
    for table in (
        frame.assign(notes=[1, "a", None] * 60),
        frame.astype({"label": "category"}),
        frame.to_dict("list"),
        pa.table(frame),
        hub,
        hub.select(range(179, -1, -1)).select(range(179, -1, -1)),
    ):
        assert planned(dataset=table).inputs.datasets["table"].digest == expected
    splits = planned(dataset=datasets.DatasetDict(train=hub.select(range(120)), test=hub.select(range(120, 180))))
    assert [row.label for row in splits.inputs.datasets["table"].test] == list(frame.label[120:])


def test_two_tables_do_not_share_a_study():
    tables = (pd.DataFrame(demo_rows(intents), columns=["text", "label"]) for intents in (4, 5, 4))
    first, second, again = (planned(dataset=table, out=None).folder for table in tables)
    assert first == again != second


def test_objects_of_the_wrong_kind_get_a_message(refused, bot_file):
    assert "Your table: " in (message := refused(planned, dataset=pd.DataFrame({"a": [1], "b": [2]})))
    assert "/tmp" not in message
    assert "can't be read" in refused(planned, dataset={"text": ["a"], "label": []})
    assert "--dataset is" in refused(planned, dataset=[["a", "b"]])
    assert "'ce+builtins:dict'" in refused(planned, dataset=bot_file, method=dict)
    assert "Run the cell" in refused(planned, dataset=bot_file, method="ce+__main__:Absent")
    assert "encoder.epoch" in refused(planned, dataset=bot_file, recipe={"encoder": {"epoch": 1}})
    assert "has a type as its value" in refused(planned, dataset=bot_file, recipe={"method": dict})
    assert "Give its folder" in refused(study.evaluate, 3, bot_file)
