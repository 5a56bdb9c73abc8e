"""The commands of docs/tutorial-bot.md, from the demo's sentences to an answer over HTTP."""

import json
import re
import shlex
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.end_to_end.test_server import ask, serving
from tests.support import ROOT, TINY, run_study

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/tutorial-bot.md").read_text()
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def commands_of_the_page():
    """Return each command with the lines that the page shows as its output."""
    commands = []
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", PAGE, re.DOTALL):
        for line in block.splitlines():
            if kind == "sh" or line.startswith("$ "):
                commands.append((line.removeprefix("$ "), []))
            else:
                commands[-1][1].append(line)
    return commands


def output_of(command):
    """Run a command of the page. A search gets the tiny model, and no Ray."""
    if not command.startswith("study "):
        command = command.replace("study/data/", f"{shlex.quote(str(ROOT))}/study/data/")
        return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout
    ended = run_study(*shlex.split(command.replace(ENCODER, f"{TINY} --executor process"))[1:])
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_the_page_goes_from_sentences_to_an_answer_over_http(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *steps, (serve, _), (curl, _) = commands_of_the_page()
    printed = {}
    shown = {}
    for command, lines in steps:
        name = command.removeprefix("study ").split()[0]
        printed[name] = output_of(command).splitlines()
        shown[name] = lines
    assert list(printed) == ["awk", "head", "check", "search", "export", "predict", "evaluate"]

    # These lines do not depend on the encoder.
    assert printed["head"] == shown["head"]
    assert printed["check"][:3] == shown["check"]
    assert printed["evaluate"][0] == shown["evaluate"][0]
    assert [line.split()[0] for line in printed["predict"]] == [line.split()[0] for line in shown["predict"]]

    _, address, _, header, _, body = shlex.split(curl)
    _, _, model = shlex.split(serve)
    with serving(model=model) as server:
        status, answer = ask(server, urlsplit(f"//{address}").path, json.loads(body), dict([header.split(": ")]))
    assert status == 200
    assert answer["predictions"][0]["intent"] == "set_alarm"
