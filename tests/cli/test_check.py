"""`study check`."""

import json
import random

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from study.cli.check import CheckOptions, check
from tests.support import blobs, demo_rows, run_in_new_process, write_csv
from trainers.detectors.kernel import leave_one_out_votes


def test_it_gives_the_counts_and_warnings_without_torch(tmp_path):
    rows = [*demo_rows(4), ("hm", "oos"), ("\x1b[2J", "réserver"), ("", "oos")]
    path = write_csv(tmp_path / "bot.csv", rows)
    ended = run_in_new_process("check", path, "--format", "json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    found = json.loads(ended.stdout)
    assert (found["rows"], found["out_of_scope"], sorted(found["intents"].values())) == (122, 1, [1, 30, 30, 30, 30])
    assert any("row 124" in warning for warning in found["warnings"])
    assert not any(f" {name}\n" in ended.stderr for name in ("torch", "transformers", "ray"))
    shown = run_in_new_process("check", path, "--keep-intent", "oos", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert "122 rows, 6 intents, 0 out of scope" in shown
    assert "r\\xe9server" in shown


def test_leave_one_out_votes_equal_a_fit_without_each_row():
    rows = blobs([6, 5, 4], spread=0.4)
    vectors, members = rows.vectors / np.linalg.norm(rows.vectors, axis=1, keepdims=True), np.eye(3)[rows.labels]
    for row, votes in enumerate(leave_one_out_votes(rows, 2, 0.5)):
        fitted = KernelRidge(0.5, kernel="rbf", gamma=1).fit(np.delete(vectors, row, 0), np.delete(members, row, 0))
        assert votes == pytest.approx(fitted.predict(vectors[[row]])[0], abs=1e-4)


@pytest.mark.slow
def test_planted_wrong_labels_come_first_with_their_real_intents(tmp_path, capsys):
    rows, draw = demo_rows(10), random.Random(0)
    planted = {place: rows[place] for place in draw.sample(range(len(rows)), 12)}
    for place, (text, _) in planted.items():
        rows[place] = text, demo_rows(10)[(place + 90) % 300][1]
    rows.append((f"{rows[0][0]} please", rows[-1][1]))
    options = {"file": write_csv(tmp_path / "bot.csv", rows), "labels": True}
    check(CheckOptions.of(options | {"format": "json"}))
    found = json.loads(capsys.readouterr().out)
    assert len(set(planted.values()) & {(each["text"], each["suggested"]) for each in found["suspects"][:14]}) >= 11
    assert [2, 302] in [[row["row"] for row in pair] for pair in found["near_copies"]]
    check(CheckOptions.of(options))
    assert "is more like" in capsys.readouterr().out
