import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from trainers.common.cache import Cache, CacheEntry
from trainers.errors import WorkFailed


class Maker:
    def __init__(self):
        self.calls = 0

    def __call__(self):
        self.calls += 1
        time.sleep(0.02)
        return CacheEntry({"values": torch.arange(1000.0)}, {"note": 123})


def test_many_askers_fill_an_entry_once(tmp_path):
    make = Maker()
    with ThreadPoolExecutor(6) as pool:
        entries = list(pool.map(lambda _: Cache(tmp_path).get("key", make), range(6)))
    assert make.calls == 1
    assert [entry.notes for entry in entries] == [{"note": 123}] * 6


@pytest.mark.parametrize("suffix", ["json", "safetensors"])
@pytest.mark.parametrize("damage", ["cut", "empty", "changed", "removed"])
def test_a_damaged_entry_is_rebuilt(tmp_path, suffix, damage):
    make, path = Maker(), tmp_path / "tensors" / f"key.{suffix}"
    Cache(tmp_path).get("key", make)
    content = path.read_bytes()
    path.unlink()
    if damage != "removed":
        path.write_bytes({"cut": content[:-9], "empty": b"", "changed": content[:-3] + b"9" + content[-2:]}[damage])
    entry = Cache(tmp_path).get("key", make)
    assert make.calls == 2
    assert torch.equal(entry.tensors["values"], torch.arange(1000.0))


def test_what_was_used_longest_ago_is_dropped(tmp_path):
    cache, make = Cache(tmp_path, limit=13_000), Maker()
    held = [cache.get(key, make) for key in ("a", "b", "c", "a", "d")]
    assert sorted(path.stem for path in cache.folder.glob("*.safetensors")) == ["a", "c", "d"]
    assert held[1].tensors["values"][-1] == 999


def test_the_limit_holds_over_several_writers_that_each_store_little(tmp_path):
    for key in "abcdef":
        Cache(tmp_path, limit=13_000).get(key, Maker())
    assert sorted(path.stem for path in tmp_path.glob("tensors/*.safetensors")) == ["d", "e", "f"]


@pytest.mark.parametrize("content", ["", "not a number", "99999999"])
def test_a_wrong_tally_of_the_bytes_drops_only_what_must_go(tmp_path, content):
    cache = Cache(tmp_path, limit=13_000)
    for key in "abc":
        cache.get(key, Maker())
    (cache.folder / "bytes-stored").write_text(content)
    cache.get("d", Maker())
    assert sorted(path.stem for path in cache.folder.glob("*.safetensors")) == ["b", "c", "d"]


def test_a_write_far_below_the_limit_does_not_measure_the_other_entries(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    cache.get("first", Maker())
    monkeypatch.delattr(Cache, "_make_room")
    assert cache.get("second", Maker()).notes == {"note": 123}


def test_a_full_disk_is_named_and_leaves_no_entry(tmp_path):
    cache = Cache(tmp_path)
    cache.folder.mkdir()
    (cache.folder / ".key.safetensors").symlink_to("/dev/full")
    with pytest.raises(WorkFailed, match=r"key\.safetensors: No space left"):
        cache.get("key", Maker())
    assert not list(cache.folder.glob("*key*"))


def test_only_its_owner_can_read_it(tmp_path):
    Cache(tmp_path).get("key", lambda: CacheEntry({}))
    assert (tmp_path / "tensors").stat().st_mode & 0o777 == 0o700
