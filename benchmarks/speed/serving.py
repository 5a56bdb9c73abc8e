"""What `study serve` costs with all-MiniLM-L6-v2: CPU for a message, a long request, and memory after reloads."""

import http.client
import json
import random
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

import study
from benchmarks.common import ROOT, command, start_command
from benchmarks.models import MINILM
from study.data.dataset import texts_of
from study.data.loading import load_dataset

_MESSAGES, _TURNS = 200, 5
_LONG_TEXTS, _CLAUSES, _WORDS_IN_A_CLAUSE = 1000, 28, 5
_LARGEST_TEXT = 990_000
_RELOADS = 10
_SHORT_MESSAGE = "where is my card?"


class Server:
    """A running `study serve`."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.port = int(re.findall(r":(\d+)/docs", self.next_line())[0])

    def next_line(self) -> str:
        return self.process.stderr.readline() if self.process.stderr else ""

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port)

    def cpu_seconds(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system

    def megabytes(self, field: str) -> float:
        """Read "VmRSS", the memory that it has now, or "VmHWM", the most that it has had."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def _serving(model: Path) -> Iterator[Server]:
    with start_command(model.parent, "serve", model, "--port", 0, stderr=subprocess.PIPE) as process:
        try:
            server = Server(process)
            # It names its port before it has built its routes, which is no part of a wait.
            _ask(server.connect(), [_SHORT_MESSAGE])
            yield server
        finally:
            process.terminate()


def _ask(connection: http.client.HTTPConnection, texts: list[str]) -> None:
    connection.request("POST", "/predict", json.dumps({"texts": texts}), {"Content-Type": "application/json"})
    answer = json.load(connection.getresponse())
    if len(answer.get("predictions", ())) != len(texts):
        raise RuntimeError(f"The server did not answer each text: {answer}")


def _milliseconds_each(answer: Callable[[str], object], messages: list[str], clock: Callable[[], float]) -> float:
    start = clock()
    for message in messages:
        answer(message)
    return 1000 * (clock() - start) / len(messages)


def cpu_for_a_message(model: Path, messages: list[str]) -> str:
    """Compare the CPU time of all threads. The three callers take turns, so that a slow spell hits all alike."""
    predict = study.load(model).predict
    on_main, on_other, through_server = [], [], []
    with _serving(model) as server, ThreadPoolExecutor(1) as other_thread:

        def ask_each() -> float:
            connection = server.connect()
            return _milliseconds_each(lambda text: _ask(connection, [text]), messages, server.cpu_seconds)

        for _ in range(_TURNS):
            on_main.append(_milliseconds_each(predict, messages, time.process_time))
            on_other.append(other_thread.submit(_milliseconds_each, predict, messages, time.process_time).result())
            through_server.append(ask_each())
    main, other, served = median(on_main), median(on_other), median(through_server)
    return (
        f"CPU for a message: {main:.2f} ms on the main thread, {other:.2f} on another, "
        f"and {served:.2f} through the server, which is {served / main:.2f} times the first"
    )


def beside_a_long_request(model: Path, texts: list[str]) -> str:
    """Send the texts as one request, while another client sends a short message five times a second."""
    waits: list[float] = []
    with _serving(model) as server, ThreadPoolExecutor(1) as pool:
        at_rest, start = server.megabytes("VmRSS"), time.perf_counter()
        long_request = pool.submit(_ask, server.connect(), texts)
        while not waits or not long_request.done():
            asked = time.perf_counter()
            _ask(server.connect(), [_SHORT_MESSAGE])
            waits.append(time.perf_counter() - asked)
            time.sleep(0.2)
        long_request.result()
        seconds, peak = time.perf_counter() - start, server.megabytes("VmHWM")
    return (
        f"{seconds:.1f} s, with a peak of {peak:.0f} MB from {at_rest:.0f} at rest; "
        f"the other client's longest of {len(waits)} waits is {max(waits):.2f} s"
    )


def memory_after_reloads(model: Path) -> str:
    memory = []
    with _serving(model) as server:
        for _ in range(_RELOADS):
            server.process.send_signal(signal.SIGHUP)
            server.next_line()
            _ask(server.connect(), [_SHORT_MESSAGE])
            memory.append(f"{server.megabytes('VmRSS'):.0f}")
    return f"after each SIGHUP: {', '.join(memory)} MB"


def texts_of_many_clauses(sentences: list[str], count: int) -> list[str]:
    chance = random.Random(0)
    clauses = [" ".join(re.findall("[a-z]+", sentence.lower())[:_WORDS_IN_A_CLAUSE]) for sentence in sentences]
    return [", ".join(chance.sample(clauses, _CLAUSES)) for _ in range(count)]


def measure(scratch: Path) -> Iterator[str]:
    search = ["--space", "frozen", "--model", MINILM, "--trials", 1, "--seeds", 1]
    command(scratch, "search", "--dataset", ROOT / "study/data/demo.csv", "--out", "study", *search)
    sentences = texts_of(load_dataset("banking").dev)
    long_texts = texts_of_many_clauses(sentences, _LONG_TEXTS)
    for name, options in {"torch": [], "int8": ["--onnx", "int8"]}.items():
        model = scratch / name
        command(scratch, "export", "study", "--to", model, *options)
        yield f"{name}, {cpu_for_a_message(model, sentences[:: len(sentences) // _MESSAGES])}"
        yield f"{name}, {_LONG_TEXTS:,} texts of {_CLAUSES} clauses: {beside_a_long_request(model, long_texts)}"
        largest = ". ".join(long_texts * 2)[:_LARGEST_TEXT]
        yield f"{name}, one text of {_LARGEST_TEXT:,} bytes: {beside_a_long_request(model, [largest])}"
        yield f"{name}, {memory_after_reloads(model)}"
