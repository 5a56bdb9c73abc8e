"""The two distributions' files agree with each other and with the code."""

import re
import tomllib

from packaging.requirements import Requirement

from cluster.versions import PACKAGES, VERSION
from study.fitting.onnx_export import requirements
from tests.support import ROOT

FULL = tomllib.loads((ROOT / "pyproject.toml").read_text())
SERVING = tomllib.loads((ROOT / "serving/pyproject.toml").read_text())


def names(lines):
    return {Requirement(line).name for line in lines if not line.startswith("#")}


def test_serving_needs_what_an_exported_model_lists_within_the_full_distributions_bounds():
    needed = SERVING["project"]["dependencies"]
    extras = SERVING["project"]["optional-dependencies"]
    assert names(needed) == names(requirements("adb").splitlines())
    assert names(needed + extras["baselines"]) == names(requirements("lof").splitlines())
    assert set(needed).union(*extras.values()) < set(FULL["project"]["dependencies"])


def test_both_distributions_hold_the_packages_that_the_driver_sends():
    assert tuple(FULL["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) == PACKAGES
    assert tuple(SERVING["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].values()) == PACKAGES


def test_the_changelog_begins_with_this_version():
    assert re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[0] == VERSION
