"""A model on all-MiniLM-L6-v2 in int8, on one thread: its speed, its size, its start, and its server under load."""

import http.client
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import torch

import study
from benchmarks.common import ROOT, sentence_transformer
from benchmarks.models import MINILM
from benchmarks.speed.timing import best_of_turns, seconds
from study.data.dataset import texts_of
from study.data.loading import load_dataset
from trainers.common.hardware import Hardware
from trainers.common.threads import using_threads

_DEMO = ROOT / "study/data/demo.csv"
# What `auto` starts from.
_LIKE_AUTO = {"encoder.words": 0.2, "encoder.characters": 0.2, "boundary.neighbours": 1}
_CLIENTS, _LOAD_SECONDS = 32, 60
_FIRST_ANSWER = (
    "import study, sys; study.load(sys.argv[1]).predict('hello'); "
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)


def _megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def _speeds(model: Path, texts: list[str]) -> Iterator[str]:
    ours, few = study.load(model), texts[::10]
    with using_threads(1):
        for dtype in dict.fromkeys((torch.float32, Hardware.detect().dtype)):
            theirs = sentence_transformer(MINILM).to(dtype)
            one = best_of_turns(5, lambda: list(map(ours.predict, few)), lambda: list(map(theirs.encode, few)))  # noqa: B023
            many = best_of_turns(3, lambda: ours.predict(texts), lambda: theirs.encode(texts))  # noqa: B023
            yield (
                f"against sentence-transformers in {dtype}: one sentence {1000 * one[0] / len(few):.2f} ms, "
                f"{one[1] / one[0]:.1f} times as fast; "
                f"{len(texts):,} sentences {many[0]:.2f} s, {many[1] / many[0]:.1f} times"
            )


def _light_python(scratch: Path, model: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", scratch / "light"], check=True)
    install = [scratch / "light/bin/pip", "install", "--quiet"]
    subprocess.run([*map(str, install), "-r", model / "requirements.txt", ROOT / "serving"], check=True)
    return scratch / "light/bin/python"


def _start(model: Path, light: Path) -> str:
    line, peaks = [str(light), "-I", "-c", _FIRST_ANSWER, str(model)], []
    (spent,) = best_of_turns(3, lambda: peaks.append(int(subprocess.check_output(line))))
    return f"start to first answer: {spent:.2f} s, {peaks[-1] / 1000:.0f} MB"


def _under_load(model: Path, light: Path, texts: list[str]) -> str:
    ours = study.load(model)
    expected, alone = ours.predict(texts), len(texts) / seconds(lambda: list(map(ours.predict, texts)))

    def client(first: int) -> tuple[int, int]:
        """How many answers it had, and how many were errors or not `predict`'s."""
        connection, asked, wrong = http.client.HTTPConnection("127.0.0.1", port), 0, 0
        while time.monotonic() < end:
            right = expected[(31 * first + asked) % len(texts)]
            connection.request(
                "POST", "/predict", json.dumps({"texts": [right.text]}), {"Content-Type": "application/json"}
            )
            (answer,) = json.load(connection.getresponse()).get("predictions", [{"intent": "", "score": 0}])
            asked, wrong = (
                asked + 1,
                wrong + (answer["intent"] != right.intent or abs(answer["score"] - right.score) > 1e-3),
            )
        return asked, wrong

    command = [str(light), "-I", "-m", "study", "serve", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(_CLIENTS) as pool:
        try:
            port = int(re.findall(r":(\d+)/docs", server.stderr.readline() if server.stderr else "")[0])
            end, memory = time.monotonic() + _LOAD_SECONDS, []
            counts = pool.map(client, range(_CLIENTS))
            for _ in range(4):
                time.sleep(_LOAD_SECONDS / 4)
                memory.append(f"{psutil.Process(server.pid).memory_info().rss / 1e6:.0f}")
            asked, wrong = map(sum, zip(*counts, strict=True))
        finally:
            server.terminate()
    rate = f"{asked / _LOAD_SECONDS:.0f} a second, {asked / _LOAD_SECONDS / alone:.2f} times one caller's in process"
    return f"{_CLIENTS} clients: {asked:,} answers, {wrong} wrong; {rate}; memory {', '.join(memory)} MB"


def measure(scratch: Path) -> Iterator[str]:
    options = {"recipe": "best", "model": MINILM, "set": _LIKE_AUTO, "seeds": 1, "executor": "process"}
    study.export(study.run(_DEMO, out=scratch / "study", **options), model := scratch / "model", onnx="int8")
    texts, light = texts_of(load_dataset("banking").dev), _light_python(scratch, model)
    yield f"the folder has {_megabytes(model):.1f} MB, and the light environment {_megabytes(scratch / 'light'):.0f}"
    yield from _speeds(model, texts)
    yield _start(model, light)
    yield _under_load(model, light, texts)
