"""Finding a model's files: in folders, and on a hub of our own."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
import transformers
from huggingface_hub import constants

import study
from tests.support import TINY, random_model, work_here
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.model_files import find_model

COMMITS = {"main": "a" * 40, "v1": "b" * 40}
MODULES = [{"path": "", "type": "models.Transformer"}, {"path": "1_Pooling", "type": "models.Pooling"}]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves `org/tiny`, whose `v1` declares no pooling, and the gated `org/gated`."""
    plain = {name: path.read_bytes() for name, path in find_model(TINY).files.items()}
    declared = {"modules.json": json.dumps(MODULES).encode(), "1_Pooling/config.json": b'{"pooling_mode": "cls"}'}
    files, asked, mirror = {COMMITS["main"]: plain | declared, COMMITS["v1"]: plain}, [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            _, _, name, _, revision, file = self.path.split("/", 5)
            asked.append(file)
            commit = COMMITS.get(revision, revision)
            content = files.get(commit, {}).get(file)
            error = "GatedRepo" if name == "gated" else "RevisionNotFound" if commit not in files else "EntryNotFound"
            found = content is not None and name == "tiny"
            self.send_response(200 if found else 403 if name == "gated" else 404)
            body = content if found else b""
            headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest(), "Content-Length": len(body)}
            if not found:
                headers = {"Content-Length": 0} if mirror.is_set() else headers | {"X-Error-Code": error}
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield SimpleNamespace(asked=asked, mirror=mirror, repository=tmp_path / "hub/models--org--tiny")
        server.shutdown()


def test_a_revision_is_its_own_model_and_a_cached_one_asks_nothing(hub, refused):
    main, old = find_model("org/tiny"), find_model("org/tiny@v1")
    assert (main.declaration.pooling, old.declaration.pooling) == (("cls",), ("mean",))
    assert main.digest != old.digest == main.bare_digest
    hub.asked.clear()
    assert find_model("org/tiny") == main
    assert find_model(f"org/tiny@{COMMITS['v1']}") == old
    assert not hub.asked
    assert "no revision 'v9'" in refused(find_model, "org/tiny@v9")


def test_a_mirrors_plain_404_means_that_the_file_is_absent(hub):
    hub.mirror.set()
    found = find_model("org/tiny@v1")
    hub.asked.clear()
    assert "vocab.txt" in found.files
    assert not found.declaration_unknown
    assert find_model("org/tiny@v1") == found
    assert not hub.asked


@pytest.mark.parametrize("lost", ["config.json", "vocab.txt", "model.safetensors", "1_Pooling/config.json"])
def test_a_half_filled_cache_is_completed(hub, lost):
    whole = find_model("org/tiny")
    (whole.folder / lost).unlink()
    assert find_model("org/tiny") == whole


def test_a_cache_from_release_1_gets_the_declaration_or_says_that_it_cannot(hub, monkeypatch):
    whole = find_model("org/tiny")
    (whole.folder / "modules.json").unlink()
    shutil.rmtree(hub.repository / ".no_exist")
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        offline = find_model("org/tiny")
    assert offline.declaration_unknown
    assert offline.digest == whole.bare_digest
    assert find_model("org/tiny") == whole


def test_a_gated_model_gets_a_hint(hub, refused):
    assert "Accept its terms" in refused(find_model, "org/gated")


@pytest.mark.slow
def test_shards_give_the_same_weights(tiny_backbone, tmp_path, refused):
    transformers.AutoModel.from_pretrained(find_model(TINY).folder).save_pretrained(tmp_path, max_shard_size="600KB")
    shutil.copy(find_model(TINY).folder / "vocab.txt", tmp_path)
    torch.testing.assert_close(load_backbone(find_model(str(tmp_path))).tensors(), tiny_backbone.tensors())
    _, shard, *_ = sorted(tmp_path.glob("model-*"))
    shard.unlink()
    assert f"has no {shard.name}" in refused(find_model, str(tmp_path))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", {"model_type": "vit"}, "takes no text"),
        ("config.json", {"model_type": "unheard-of"}, "unheard-of"),
        ("config.json", [], "no model_type"),
        ("modules.json", [MODULES[0], {"path": "1", "type": "models.LSTM"}], "kind LSTM"),
        ("modules.json", [MODULES[0], MODULES[1] | {"path": "../other"}], "outside its folder"),
        ("modules.json", MODULES, "no 1_Pooling/config.json"),
        ("modules.json", {"a": 1}, "damaged"),
    ],
)
@pytest.mark.slow
def test_a_model_that_cannot_be_used_rightly_is_refused(file, content, cause, tmp_path, refused):
    folder = shutil.copytree(find_model(TINY).folder, tmp_path / "model")
    (folder / file).write_text(json.dumps(content))
    assert cause in refused(find_model, str(folder))


OWN_CODE = """
import pathlib, transformers
from .helper import MARK
pathlib.Path(MARK).touch()

class Config(transformers.BertConfig):
    model_type = "own"

class Model(transformers.BertModel):
    config_class = Config
"""


@pytest.mark.slow
def test_a_models_own_code_runs_only_if_allowed(bot_file, tmp_path, refused, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, mark = random_model(tmp_path / "own", "bert", hidden_size=24, num_hidden_layers=1), tmp_path / "ran"
    (folder / "code.py").write_text(OWN_CODE)
    (folder / "helper.py").write_text(f"MARK = {str(mark)!r}")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "code.Config", "AutoModel": "code.Model"}}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    options = {"dataset": bot_file, "model": str(folder), "seeds": 1, "out": tmp_path / "out"}
    assert f"--allow-import {folder}" in refused(work_here, **options)
    assert not mark.exists()

    work_here(**options, set={"encoder.epochs": 0}, allow_import=str(folder))
    expected = study.export(tmp_path / "out", tmp_path / "model", allow_import=str(folder)).predict("wake me")
    mark.unlink()
    assert "--allow-import own" in refused(study.load, tmp_path / "model")
    assert not mark.exists()
    assert study.load(tmp_path / "model", allow_import="own").predict("wake me") == expected
