"""Both distributions, installed outside the checkout from a wheel and from a git URL. pip needs a package index."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import urllib.request
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from cluster.versions import VERSION, project_version
from tests.support import ROOT, TINY, demo_rows, wait_until, write_csv
from trainers.pretrained.model_files import find_model

pytestmark = pytest.mark.packages

ROWS = demo_rows(4)
TEXT, INTENT = ROWS[0]


class Environment:
    """A new virtual environment, whose commands run in its own folder."""

    def __init__(self, folder, borrows_libraries):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        if borrows_libraries:
            self.borrow_libraries()

    def borrow_libraries(self):
        """Link to all that the test's environment has besides this project, which saves a download of torch."""
        libraries = self.folder / "libraries"
        libraries.mkdir()
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if "study" not in entry.name:
                (libraries / entry.name).symlink_to(entry)
        (site_packages,) = self.folder.glob("lib/*/site-packages")
        (site_packages / "libraries.pth").write_text(str(libraries))

    def start(self, *command, **options):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=variables, text=True, **options)

    def run(self, *command, status=0):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        assert process.returncode == status, output + errors
        return errors if status else output

    def pip(self, *arguments):
        return self.run(sys.executable, "-m", "pip", "--python", self.folder / "bin/python", *arguments)

    def study(self, *arguments, status=0):
        return self.run(self.folder / "bin/study", *arguments, status=status)

    def install(self, *arguments):
        """Install, and check that nothing is missing and that the code in use is the installed copy of ours."""
        self.pip("install", "--no-compile", "--constraint", ROOT / "constraints.txt", *arguments)
        self.pip("check")
        imported = self.run(self.folder / "bin/python", "-c", "import study; print(study.__file__)")
        assert Path(imported.strip()).is_relative_to(self.folder)
        assert self.study("--version") == f"study {project_version()}\n"

    def intent_from(self, model):
        return json.loads(self.study("predict", model, TEXT, "--format", "jsonl"))["intent"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout as it is now, with the changes that are not committed."""
    folder = tmp_path_factory.mktemp("repository")
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm test"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wheels(repository):
    """The full wheel and the one for serving."""
    subprocess.run(["make", "wheels", f"PYTHON={sys.executable}"], cwd=repository, check=True)
    names = ("open_intent_study", "open_intent_study_serve")
    return [repository / f"dist/{name}-{VERSION}-py3-none-any.whl" for name in names]


@pytest.fixture(scope="module")
def full(tmp_path_factory, wheels):
    environment = Environment(tmp_path_factory.mktemp("full"), borrows_libraries=True)
    environment.install(wheels[0])
    return environment


@pytest.fixture(scope="module")
def model(full):
    """A model in ONNX, which the full wheel has trained and exported."""
    write_csv(full.folder / "bot.csv", ROWS)
    encoder = find_model(TINY).folder
    full.study("run", "--dataset", "bot.csv", "--model", encoder, "--seeds", 1, "--executor", "process", "--out", "out")
    full.study("export", "out", "--to", "model", "--onnx", "fp32")
    return full.folder / "model"


@pytest.fixture(scope="module")
def serving(tmp_path_factory, wheels):
    environment = Environment(tmp_path_factory.mktemp("serving"), borrows_libraries=False)
    environment.install(wheels[1])
    return environment


def test_both_wheels_hold_the_same_code_and_the_licence(wheels):
    contents = []
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            assert any(name.endswith("licenses/LICENSE") for name in archive.namelist())
            contents.append({file.filename: file.CRC for file in archive.filelist if "dist-info" not in file.filename})
    assert contents[0] == contents[1]


def test_the_full_wheel_trains_exports_and_predicts(full, model):
    assert full.intent_from(model) == INTENT


def test_the_serving_wheel_alone_predicts_and_says_what_other_commands_need(serving, model):
    installed = {package["name"] for package in json.loads(serving.pip("list", "--format", "json"))}
    assert installed.isdisjoint({"torch", "transformers", "ray", "deepspeed", "scipy", "pyarrow"})
    assert serving.intent_from(model) == INTENT
    assert "install open-intent-study in its place" in serving.study("search", "--dataset", "demo", status=2)


def test_the_serving_wheel_alone_serves(serving, model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    body = json.dumps({"texts": [TEXT]}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/predict", body, {"Content-Type": "application/json"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    predictions = []

    def has_answered():
        with suppress(OSError), without_proxy.open(request) as answer:
            predictions.extend(json.load(answer)["predictions"])
        return bool(predictions)

    with serving.start(serving.folder / "bin/study", "serve", model, "--port", port) as server:
        try:
            wait_until(has_answered, server)
        finally:
            server.terminate()
    assert predictions[0]["intent"] == INTENT


def test_the_serving_distribution_installs_from_a_git_url_with_a_models_requirements(serving, repository, model):
    serving.pip("uninstall", "--yes", "open-intent-study-serve")
    serving.install("-r", model / "requirements.txt", f"git+{repository.as_uri()}#subdirectory=serving")
    assert serving.intent_from(model) == INTENT


def test_the_full_distribution_installs_from_a_git_url(tmp_path, repository, model):
    environment = Environment(tmp_path, borrows_libraries=True)
    environment.install(f"git+{repository.as_uri()}")
    assert environment.intent_from(model) == INTENT
    assert "Accuracy" in environment.study("report", model.with_name("out"))
