"""What a user's own loss and detector import, and what they are handed."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import study
from tests.releases.release1 import in_a_copy, pinned  # noqa: F401
from tests.support import work_here
from trainers.batches import Batch
from trainers.detectors import Detector, Verdict
from trainers.errors import BadInput, CannotWrite, WorkFailed, unknown_name
from trainers.features import UNKNOWN, Features, Point


@pytest.fixture
def handed(tmp_path, monkeypatch):
    # An encoder from the cache would not call the loss.
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path / "cache"))

    def run(recipe):
        parts = {
            "method": "recording_parts:RecordingLoss+recording_parts:RecordingDetector",
            "allow_import": "recording_parts",
        }
        work_here(dataset="intents.csv", recipe=recipe, model=None, seeds=2, out="new", **parts)
        assert len(study.results("new")) == 2
        return [json.loads(Path(name).read_text()) for name in ("loss.json", "detector.json")]

    return run


def test_own_parts_read_every_setting_at_its_default(handed):
    loss, detector = handed("defaults.yaml")
    assert {"encoder": loss["settings"], "boundary": detector["settings"]} == pinned("settings")


def test_own_parts_read_every_setting_as_it_was_given_and_get_their_rows(handed):
    loss, detector = handed("no-defaults.yaml")
    given = yaml.safe_load(Path("no-defaults.yaml").read_text())
    # Six anchors, each with two positives and two negatives. The encoder is 16 wide, and there are four intents.
    assert loss == {
        "settings": given["encoder"],
        "types": [True, True, True],
        "cosine_offset": 0,
        "vectors": [30, 16],
        "logits": [30, 4],
        "batch": {"rows": [30], "labels": [30], "anchors": [6], "groups": [6, 3], "negatives": [6, 30]},
        "without_partners": {"rows": [6], "groups": [0, 2]},
        "at_anchors": [[6, 4], [6]],
    }
    # Words double the width.
    assert detector == {
        "settings": given["boundary"],
        "types": [True, True],
        "seed": 1,
        "curve": [],
        "train": {"vectors": [24, 32], "logits": [24, 4], "labels": [24]},
        "classes": 4,
        "rows": [8, 32, 8],
    }


def test_own_parts_can_build_what_they_are_handed():
    distances = np.array([[2.0, 1.0], [0.0, 3.0]])
    verdict = Verdict(distances, np.array([0.0, 0.1]))
    assert (verdict.nearest.tolist(), verdict.predicted.tolist(), UNKNOWN) == ([1, 0], [1, -1], -1)
    features = Features(np.ones((2, 5)), -distances, np.array([1, UNKNOWN]))
    assert (features.vectors.shape, features.classes, features.labels.tolist()) == ((2, 5), 2, [1, -1])
    detector, state = Detector("the settings", 3), {"least": np.zeros(1)}
    assert (detector.settings, detector.seed, detector.add_examples(state, features)) == ("the settings", 3, state)
    assert Point(1, "loss", 0.5)._asdict() == {"step": 1, "name": "loss", "value": 0.5}
    batch = Batch.plain(np.array([7, 9]), np.array([1, 0]))
    assert (batch.rows.tolist(), batch.labels.tolist(), batch.anchors.tolist()) == ([7, 9], [1, 0], [0, 1])


def test_own_parts_raise_the_errors_that_study_offers():
    assert (BadInput, WorkFailed) == (study.BadInput, study.WorkFailed)
    assert issubclass(CannotWrite, WorkFailed)
    assert isinstance(unknown_name("shape", "bal", ["ball"]), BadInput)
