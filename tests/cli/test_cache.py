"""`study cache`."""

from tests.support import run_study


def test_the_cache_shows_its_size_and_clears_only_what_is_its_own(tmp_path, monkeypatch):
    (tmp_path / "tensors").mkdir()
    (tmp_path / "tensors/a.safetensors").write_bytes(bytes(2_000_000))
    (tmp_path / "thesis.tex").write_text("mine")
    monkeypatch.setenv("STUDY_CACHE_DIR", str(tmp_path))
    assert f"{tmp_path} holds 2.0 MB" in run_study("cache").stdout
    assert "holds 0.0 MB" in run_study("cache", "--clear").stdout
    assert [path.name for path in tmp_path.rglob("*.*")] == ["thesis.tex"]
