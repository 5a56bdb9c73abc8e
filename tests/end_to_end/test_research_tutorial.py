"""The commands of docs/tutorial-research.md, from a detector to a compiled table and appendix."""

import re
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.support import TINY, code_blocks, run_study, stored

(MODULE,) = code_blocks("tutorial-research.md", "python")
SHELL = "".join(code_blocks("tutorial-research.md", "sh")).replace("\\\n", "")
METHODS = ("deepunk", "adb", "clab", "ce+mine:Energy")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_page_tunes_four_methods_alike_and_compiles_their_table_and_appendix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MODULE)
    quick = f"{TINY} --trials 2 --seeds 2 --folds 2 --executor process"
    lines = re.sub(r"\S+MiniLM-L6-v2 --trials 4", quick, SHELL).splitlines()
    search, table, appendix, *compilers = map(shlex.split, lines)

    searched = run_study(*search[1:])
    assert searched.returncode == 0, searched.stderr
    for kind in ("trials", "runs"):
        assert Counter(row["method"] for row in stored("studies/tables", kind)) == dict.fromkeys(METHODS, 2)
    details = run_study("report", "--table", "main", "--details").stdout
    assert re.search(r"\nSearches\n.*Gain", details, re.DOTALL)

    for report in (table, appendix):
        assert run_study(*report[1:]).returncode == 0
    for compiler in compilers:
        subprocess.run(compiler, capture_output=True, input=b"", check=True)
    assert sorted(path.name for path in Path().glob("*.pdf")) == ["appendix.pdf", "table.pdf"]
    assert "Only methods that are not built in use boundary.options.temperature" in searched.stdout
    assert "Difference from Ours" in Path("table.tex").read_text()
    assert Path("appendix.tex").read_text().count("0.25 to 4, log") == 1
    for name in ("table.tex", "appendix.tex"):
        _, rows = Path(name).read_text().split("\n\\midrule", 1)
        assert re.findall(r"\b(?:DeepUnk|ADB|CLAB|Ours)\b", rows)[:4] == ["DeepUnk", "ADB", "CLAB", "Ours"]
