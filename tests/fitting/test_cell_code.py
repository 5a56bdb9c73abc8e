"""The digest of a class that a notebook's cell defines."""

import subprocess
import sys

CELL = """
import numpy as np
from study.fitting.cell_code import cell_digest
from trainers.detectors import Detector
SCALE, options, NAMES = np.array([1.5]), "unused", {"a", "b", "c"}
def helper(x):
    return [SCALE * x + 1 for _ in NAMES]
class Own(Detector):
    def judge(self, state, features):
        return helper(super().judge(self.options))
print(cell_digest(Own))
"""


def test_a_cells_digest_outlasts_the_kernel_and_follows_all_that_the_class_uses():
    edits = ("", ""), ("import numpy", "\n\nimport numpy"), ('"unused"', "3"), ("1.5", "2.5"), ("+ 1", "- 1")
    runs = [subprocess.Popen([sys.executable, "-c", CELL.replace(*edit)], stdout=subprocess.PIPE) for edit in edits]
    first, *others = (run.communicate()[0] for run in runs)
    assert first
    assert [digest == first for digest in others] == [True, True, False, False]
