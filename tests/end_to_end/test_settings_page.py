"""The commands of docs/settings.md, on a real Ray."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.releases.release2 import output_of
from tests.support import TINY, code_blocks, run_study, start_study, stored, wait_until, work_here

pytestmark = pytest.mark.slow


def test_the_page_goes_from_a_space_to_figures_and_widens_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kccl.yaml").write_text(code_blocks("settings.md", "yaml")[0])
    first, listing, widen, again = map(shlex.split, "".join(code_blocks("settings.md", "sh")).splitlines())
    quick = ["--model", TINY, "--set", "encoder.epochs=1", "--folds", 2, "--concurrency", 1, "--trials"]
    running = start_study(*first[1:], *quick, 4)
    wait_until(Path("studies/demo-kccl/progress.json").exists, running)
    watched = run_study("status", "--watch").stdout
    assert running.wait() == 0, running.communicate()
    assert re.search(r"\n  On \S+ for \d+ s.*: Trial \d of the search for clab", watched)
    (winner,), last = stored("studies/demo-kccl", "winners"), watched.split("\n\n")[-1]
    assert "finished" in last
    assert re.search(rf"Best trials on demo.*: .*trial {winner['contender']} \(\d", last)

    monkeypatch.setenv("COLUMNS", "200")
    shown = run_study(*listing[1:]).stdout
    assert re.search(r"Ranking .* contrastive_weight +positives +temperature", shown)
    assert "cannot tell" in shown
    assert {path.stem for path in Path("figures").glob("*.png")} >= {"search-settings", "search-parallel"}

    subprocess.run(widen, check=True)
    options = {"dataset": "demo", "space": "kccl.yaml", "set": {"encoder.epochs": 1}, "folds": 2, "seeds": 0}
    assert again[:6] == first[:6]
    work_here(trials=6, **options)
    listed = json.loads(output_of("trials", "studies/demo-kccl", "--format", "json"))
    assert [trial["number"] for trial in listed["trials"]] == list(range(6))
    assert len({trial["settings"]["encoder.temperature"] for trial in listed["trials"]}) == 6
    assert all(0 <= each["low"] <= each["high"] and each["shown"] in (True, False) for each in listed["importances"])
