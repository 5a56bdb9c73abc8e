"""Making a Typer command of a function whose one parameter is an `Options` class."""

import inspect
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand, TyperGroup

from study.options import Option, Options, flag
from study.text import warn


def _without_type_names(parameters: list[Any]) -> list[Any]:
    """Typer shows Python's name for the type of a flag or an argument."""
    for parameter in parameters:
        parameter.display_type = lambda _: ""
    return parameters


class Commands(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_type_names(super().get_params(ctx))


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_type_names(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter[Any](given).items():
            # Not an error, as a script may override an option on purpose.
            if times > 1 and not (parameter.multiple or parameter.is_flag):
                hint = " For several, put commas between them." if parameter.metavar.endswith(",...") else ""
                last = values[parameter.name]
                warn(f"{parameter.opts[0]} is given {times} times, and only the last counts: {last}.{hint}")
        return super().parse_args(ctx, args)


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    (option,) = (entry for entry in field.metadata if isinstance(entry, Option))
    shown: dict[str, Any] = {"help": option.help, "metavar": option.metavar, "rich_help_panel": option.panel}
    shown["show_default"] = option.show_default
    declared = typer.Argument(**shown) if option.positional else typer.Option(flag(name), **shown)
    kind: Any = list[str] if option.many else str
    default: Any
    if field.is_required():
        default = inspect.Parameter.empty
    elif isinstance(field.default, int | float | str):
        kind, default = field.annotation if field.annotation is float else type(field.default), field.default
    else:
        # It goes on as text, for the `Options` class to read.
        kind, default = kind | None, None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
    )


def add_command(app: typer.Typer, function: Callable[[Any], None]) -> None:
    options: type[Options] = next(iter(get_type_hints(function).values()))

    def command(context: Any, **values: Any) -> None:
        given = (name for name in values if context.get_parameter_source(name).name != "DEFAULT")
        function(options.of({name: values[name] for name in given}))

    parameters = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    parameters += [_parameter(name, field) for name, field in options.model_fields.items()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(function.__name__, cls=_Command, help=function.__doc__)(command)
