"""A model's files, one by one: from a folder, or from the Hugging Face hub through its cache."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from trainers.errors import BadInput


class Repository:
    """A folder."""

    unreachable = False
    """Whether a file was taken for absent because the hub could not be asked."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder

    def at_hand(self, file: str) -> bool:
        if Path(file).is_absolute() or ".." in Path(file).parts:
            raise BadInput(f"The model '{self.name}' names '{file}', which is outside its folder. Save it again.")
        return (self.folder / file).is_file()

    def file(self, file: str) -> Path | None:
        return self.folder / file if self.at_hand(file) else None

    def needed(self, *files: str) -> str:
        """The first of these that the model has."""
        if found := next((file for file in files if self.at_hand(file)), None) or next(filter(self.file, files), None):
            return found
        fix = "Check the connection to huggingface.co, or give" if self.unreachable else "Give"
        raise BadInput(
            f"The model '{self.name}' has no {files[0]}. "
            f"{fix} --model a folder in which save_pretrained() wrote a model and its tokenizer."
        )

    def json(self, file: str, optional: bool = False) -> Any:
        if optional and not self.file(file):
            return {}
        try:
            return json.loads((self.folder / self.needed(file)).read_bytes())
        except json.JSONDecodeError as error:
            raise BadInput(f"{self.folder / file} is not JSON ({error}). Save the model again.") from None


class HubRepository(Repository):
    """One commit of `ID` or `ID@REVISION`. A cached one wins, so that a repeated command keeps it, with no network."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.id, _, revision = name.partition("@")
        self.revision = revision or "main"
        firsts = ("config.json", "modules.json", "tokenizer_config.json", "model.safetensors", "pytorch_model.bin")
        cached = next((path for path in map(self._cached, firsts) if isinstance(path, str)), None)
        if not (found := cached or self._download("config.json") or self._download("modules.json")):
            raise BadInput(
                f"The model '{name}' is not a folder, and huggingface.co has no config.json under that name. "
                "Check the name, and choose a model that transformers loads."
            )
        self.folder = Path(found).parent
        self.revision = self.folder.name

    def file(self, file: str) -> Path | None:
        if not self.at_hand(file) and self._cached(file) is None and not self.unreachable:
            try:
                if not self._download(file):
                    self._mark_absent(file)
            except _Unreachable:
                self.unreachable = True
        return super().file(file)

    def _mark_absent(self, file: str) -> None:
        """As the hub's client does, so that the next command need not ask. It does not for a mirror's plain 404."""
        mark = self.folder.parent.parent / ".no_exist" / self.revision / file
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()

    def _cached(self, file: str) -> object:
        """A path, None if the cache does not know, or a mark that the hub has no such file."""
        from huggingface_hub import try_to_load_from_cache

        try:
            return try_to_load_from_cache(self.id, file, revision=self.revision)
        except ValueError:
            return None

    def _download(self, file: str) -> str | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return hf_hub_download(self.id, file, revision=self.revision)
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.GatedRepoError:
            raise BadInput(
                f"The model '{self.id}' is gated. Accept its terms at https://huggingface.co/{self.id}, "
                "and then run `hf auth login` or set HF_TOKEN."
            ) from None
        except errors.RevisionNotFoundError:
            raise BadInput(f"'{self.id}' has no revision '{self.revision}'. Give a branch, tag or commit.") from None
        except Exception as error:  # The hub's client raises its own errors and its HTTP library's.
            if isinstance(cause := error.__cause__, errors.HfHubHTTPError) and cause.response.status_code == 404:
                return None
            raise _Unreachable(
                f"The model '{self.name}' is not a folder, and could not be downloaded from huggingface.co "
                f"({type(error).__name__}). Check the name and the connection, or give --model a folder. "
                "A private model needs HF_TOKEN."
            ) from None


class _Unreachable(BadInput):
    pass


def open_repository(name: str) -> Repository:
    folder = Path(name).expanduser()
    return Repository(name, folder.absolute()) if folder.is_dir() else HubRepository(name)
