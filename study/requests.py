"""What `search` and `run` can be asked. The command line and the Python functions both make these."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError

from search_spaces.loader import as_typed
from trainers.errors import BadInput, unknown_name
from trainers.settings import Frozen


def _several(value: Any) -> Any:
    if isinstance(value, str) and not Path(value).exists():
        value = [part.strip() for part in value.split(",") if part.strip()]
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(str(item) if isinstance(item, Path) else item for item in values))


Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)]
Names = Annotated[tuple[str, ...], BeforeValidator(_several)]
Ratios = Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], BeforeValidator(_several)]


class Options(Frozen):
    @classmethod
    def of(cls, options: dict[str, Any]) -> Self:
        try:
            return cls.model_validate({name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                raise unknown_name("option", name, cls.model_fields) from None
            raise BadInput(f"--{name.replace('_', '-')} is {fault['input']}: {fault['msg']}.") from None


class Narrowing(Options):
    dataset: Names = ()
    known_ratio: Ratios = ()


class Request(Narrowing):
    """Each field is the option of the same name: see `study search --help`."""

    method: Names = ()
    seeds: int = Field(10, ge=0)
    model: Name | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    out: Path | None = None
    data_dir: Path | None = None
    text_column: str | None = None
    label_column: str | None = None
    unknown_label: str | None = None
    allow_import: Names = ()
    address: str | None = None
    cpus_per_trial: int = Field(1, ge=1)
    gpus_per_trial: float | None = Field(None, ge=0)
    ranks: int = Field(1, ge=1)
    deepspeed: Path | None = None
    concurrency: int | None = Field(None, ge=1)
    wait: float = Field(900, ge=0)

    def command(self) -> str:
        """The command that asks for this, without the options that only say where things are."""
        words = ["study", "search" if isinstance(self, SearchRequest) else "run"]
        for name, value in self.model_dump(exclude_defaults=True, exclude={"out", "data_dir", "address"}).items():
            flag = f"--{name.replace('_', '-')}"
            if name == "set":
                words += [word for key, item in value.items() for word in (flag, f"{key}={as_typed(item)}")]
            elif value is True:
                words.append(flag)
            else:
                words += [flag, ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
        return shlex.join(words)


class SearchRequest(Request):
    space: Name = "default"
    trials: int = Field(20, ge=1)
    folds: int = Field(3, ge=2)
    open_share: float | None = Field(None, gt=0, lt=1)
    metric: Literal["f1", "accuracy"] = "f1"
    per_seed: bool = False


class RunRequest(Request):
    recipe: Name = "default"
    labeled_ratio: Ratios = ()
    table: str | None = None
