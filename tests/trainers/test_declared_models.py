"""Models that declare their own pooling, Dense layers or prompts, against sentence-transformers itself."""

import json
import shutil

import numpy as np
import pytest
import torch

import study
from study.operations.planning import make_plan
from study.requests import RunRequest
from tests.support import TINY, random_model, stored, work_here
from trainers.common.hardware import Hardware
from trainers.encoders import token_layouts
from trainers.encoders.encoder import Encoder
from trainers.encoders.states import States
from trainers.encoders.trunk import Trunk
from trainers.pretrained.conversion import load_backbone
from trainers.pretrained.declaring_files import USUAL_LENGTH
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings

pytestmark = pytest.mark.slow

FP32 = Hardware("cpu", "fp32", 1)
TEXTS = ["Where is my card?", "hi", "one two three four", "a much longer one " * 5, "where is my money"]
FROZEN = {"encoder.epochs": 0}


def declared(folder, pooling="mean", after=(), prompt=None, include_prompt=True):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(0)
    parts = [modules.Transformer(str(find_model(TINY).folder)), modules.Pooling(128, pooling, include_prompt)]
    parts += [getattr(modules, kind)(*arguments, **options) for kind, arguments, options in after]
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = SentenceTransformer(modules=parts, device="cpu", **prompts)
    model.save(str(folder), create_model_card=False)
    return model


NORMALIZE = ("Normalize", (), {})
VARIANTS = {
    "mean": {"after": [NORMALIZE]},
    **{mode: {"pooling": mode} for mode in ("cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens")},
    "dense": {"pooling": "cls", "after": [("Dense", (128, 24), {}), NORMALIZE]},
    "two of each": {
        "pooling": ("max", "cls"),
        "after": [
            ("Dense", (256, 32, False, torch.nn.GELU()), {"use_residual": True}),
            NORMALIZE,
            ("Dense", (32, 32, True, None), {"use_residual": True}),
        ],
    },
    "prompt": {"prompt": "Represent this question: "},
    "prompt left out of the mean": {"prompt": "Represent this question: ", "include_prompt": False},
}


def cosines(ours, theirs):
    return torch.cosine_similarity(torch.as_tensor(ours), torch.as_tensor(theirs))


@pytest.mark.parametrize("variant", VARIANTS)
def test_our_vectors_are_sentence_transformers_own(variant, tmp_path, monkeypatch):
    theirs, backbone = declared(tmp_path, **VARIANTS[variant]).encode(TEXTS), load_backbone(find_model(str(tmp_path)))
    for layout in (token_layouts.layout_for, token_layouts.padded_block):
        monkeypatch.setattr("trainers.encoders.own_network.layout_for", layout)
        for layers in (0, 1):
            encoder = Encoder(backbone, Settings(encoder={"trained_layers": layers}), 2, FP32)
            ours = encoder.vectors(States.of([Trunk(backbone, layers, 64, FP32).encode(TEXTS)]))
            assert cosines(ours, theirs).min() > 0.99999


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


WHOLE, FIRST = "config_sentence_transformers.json", "sentence_bert_config.json"
LEFT = {"direction": "Left", "max_length": 64, "strategy": "LongestFirst", "stride": 0}
EDITS = [
    (WHOLE, {"truncate_dim": 16}),
    ("tokenizer_config.json", {"truncation_side": "left"}),
    ("tokenizer.json", {"truncation": LEFT}),
    (FIRST, {"tokenizer_args": {"truncation_side": "left"}}),
    ("tokenizer_config.json", {"model_max_length": 12}),
    (FIRST, {"max_seq_length": 12}),
    (FIRST, {"processing_kwargs": {"text": {"max_length": 12}}}),
]


@pytest.mark.parametrize(("file", "changes"), EDITS, ids=range(len(EDITS)))
def test_texts_and_vectors_are_cut_as_declared(file, changes, tmp_path):
    from sentence_transformers import SentenceTransformer

    declared(tmp_path, prompt="query: ", after=[NORMALIZE])
    edit(tmp_path / "tokenizer_config.json", model_max_length=USUAL_LENGTH)
    before, texts = find_model(str(tmp_path)), [*TEXTS, "hello there " * 600 + "where is my card"]
    edit(tmp_path / file, **changes)
    theirs, after = SentenceTransformer(str(tmp_path), device="cpu").encode(texts), find_model(str(tmp_path))
    assert before.declaration.model_dump().keys() == {"pooling", "dense", "prompt", "pools_prompt", "lowercase"}
    assert after.digest != before.digest
    assert after.declaration != before.declaration
    backbone = load_backbone(after)
    for layers in (0, 1):
        settings = Settings(encoder={"trained_layers": layers})
        trunk = Trunk(backbone, layers, settings.encoder.max_length, FP32)
        ours = Encoder(backbone, settings, 2, FP32).vectors(States.of([trunk.encode(texts)]))
        assert cosines(ours, theirs).min() > 0.99999


def test_what_would_change_the_vectors_and_is_not_followed_is_refused(tmp_path, refused):
    declared(tmp_path)
    plain, text = (tmp_path / FIRST).read_text(), {"method": "forward", "method_output_name": "last_hidden_state"}
    for changes, cause in (
        ({"modality_config": {"text": text, "message": text}}, "a chat template"),
        ({"modality_config": {"text": text | {"method_output_name": "pooler_output"}}}, "method_output_name"),
        ({"transformer_task": "fill-mask"}, "transformer_task"),
        ({"processing_kwargs": {"common": {"add_special_tokens": False}}}, "add_special_tokens"),
        ({"config_args": {"num_hidden_layers": 1}}, "num_hidden_layers"),
    ):
        edit(tmp_path / FIRST, **changes)
        assert cause in refused(find_model, str(tmp_path))
        (tmp_path / FIRST).write_text(plain)
    (tmp_path / FIRST).unlink()
    (tmp_path / "sentence_roberta_config.json").write_text('{"do_lower_case": true, "model_args": {"dtype": "auto"}}')
    assert find_model(str(tmp_path)).declaration.lowercase
    first, pooling = json.loads((tmp_path / "modules.json").read_text())
    (tmp_path / "own.py").touch()
    for modules, cause in (
        ([first | {"type": "own.Transformer"}, pooling], "kind own.Transformer"),
        ([first, {"path": "2", "type": "sentence_transformers.models.Normalize"}, pooling], "before its pooling"),
    ):
        (tmp_path / "modules.json").write_text(json.dumps(modules))
        assert cause in refused(find_model, str(tmp_path))


def test_the_older_layout_of_files_is_read(tmp_path):
    theirs = declared(tmp_path, "cls", [("Dense", (128, 8), {})]).encode(TEXTS)
    flags = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(flags))
    modules = json.loads((tmp_path / "modules.json").read_text())
    (tmp_path / "modules.json").write_text(json.dumps([modules[0] | {"path": "0_Transformer"}, *modules[1:]]))
    (tmp_path / "0_Transformer").mkdir()
    for path in [*tmp_path.glob("tokenizer*"), tmp_path / "config.json", tmp_path / "model.safetensors"]:
        shutil.move(path, tmp_path / "0_Transformer")
    ours = Trunk(load_backbone(find_model(str(tmp_path))), 0, 64, FP32).encode(TEXTS)["states"]
    assert cosines(ours, theirs).min() > 0.99999


def exported(bot_file, tmp_path, model, changes):
    out = tmp_path / f"study{len(list(tmp_path.glob('study*')))}"
    work_here(dataset=bot_file, model=str(model), seeds=1, set=changes, out=out)
    first, loaded = study.export(out, tmp_path / "exported"), study.load(tmp_path / "exported")
    np.testing.assert_allclose(loaded.embed(TEXTS), first.embed(TEXTS), atol=1e-6)
    return loaded


def test_what_is_declared_survives_export_and_settings_override_it(bot_file, tmp_path):
    folder = tmp_path / "model"
    theirs = declared(folder, "cls", [("Dense", (128, 32), {})], "query: ")
    edit(folder / WHOLE, truncate_dim=24)
    edit(folder / "tokenizer_config.json", truncation_side="left", model_max_length=12)
    theirs.truncate_dim, theirs.max_seq_length, theirs.tokenizer.truncation_side = 24, 12, "left"
    assert cosines(exported(bot_file, tmp_path, folder, FROZEN).embed(TEXTS), theirs.encode(TEXTS)).min() > 0.999
    changed = exported(bot_file, tmp_path, folder, FROZEN | {"encoder.pooling": "max", "encoder.prompt": ""})
    theirs[1].pooling_mode = "max"
    assert cosines(changed.embed(TEXTS), theirs.encode(TEXTS, prompt="")).min() > 0.999
    trained = exported(bot_file, tmp_path, folder, {"encoder.epochs": 1, "encoder.learning_rate": 3e-3})
    assert trained.embed(TEXTS).shape == (5, 24)


@pytest.mark.parametrize(("kind", "layers"), [("gpt2", 0), ("gpt2", 1), ("t5", "all"), ("bert", "all")])
def test_any_model_goes_through_run_export_and_predict(kind, layers, bot_file, tmp_path):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    folder = random_model(tmp_path / "model", kind, **sizes)
    assert find_model(str(folder)).declaration.pooling == (("last",) if kind == "gpt2" else ("mean",))
    changes = {"encoder.trained_layers": layers, "encoder.words": 0.3}
    before = exported(bot_file, tmp_path, folder, changes | FROZEN).embed(TEXTS)
    model = exported(bot_file, tmp_path, folder, changes | {"encoder.epochs": 1, "encoder.learning_rate": 3e-3})
    shutil.rmtree(folder)
    after = study.load(tmp_path / "exported").embed(TEXTS)
    assert np.allclose(before[:, :32], after[:, :32], atol=5e-3) == (layers == 0)
    np.testing.assert_allclose(before[:, 32:], after[:, 32:], atol=1e-5)
    assert model.predict("Wake me up at half past six")[0].nearest == "set_alarm"


def test_a_run_from_before_declarations_were_read_exports_as_it_ran_and_new_runs_follow_them(bot_file, tmp_path):
    """Release 1 did not read modules.json, which is as if the file were not there."""
    folder, options = tmp_path / "model", {"dataset": bot_file, "model": str(tmp_path / "model"), "set": FROZEN}
    declared(folder, "cls")
    (folder / "modules.json").rename(tmp_path / "modules.json")
    work_here(**options, seeds=1, out=tmp_path / "old")
    (tmp_path / "modules.json").rename(folder / "modules.json")
    study.export(tmp_path / "old", tmp_path / "exported")
    assert '"cls"' not in (tmp_path / "exported/model.json").read_text()
    assert work_here(**options, seeds=1, out=tmp_path / "old") == 1
    assert len({run["model_digest"] for run in stored(tmp_path / "old", "runs")}) == 2


def test_e5_is_told_its_prompt_and_the_prompt_can_be_typed_as_it_is(tmp_path):
    folder = shutil.copytree(find_model(TINY).folder, tmp_path / "e5-small-v2")
    options = {"dataset": "demo", "model": str(folder), "out": tmp_path / "out"}
    assert "--set 'encoder.prompt=query: '" in make_plan(RunRequest.of(options)).inputs.warnings[0]
    plan = make_plan(RunRequest.of(options | {"set": ["encoder.prompt=query: "]}))
    assert (plan.runs[0].settings.encoder.prompt, plan.inputs.warnings) == ("query: ", [])
