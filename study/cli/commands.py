"""Making a Typer command of a function whose one parameter is an `Options` class."""

import inspect
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand, TyperGroup

from study.options import PANELS, Option, Options, flag
from study.text import warn

Command = Callable[[Any], None]


def _without_type_names(parameters: list[Any]) -> list[Any]:
    """Keep Typer's help from showing Python's name for the type of each parameter, and return the parameters."""
    for parameter in parameters:
        parameter.display_type = lambda _: ""
    return parameters


class Commands(TyperGroup):
    """This is the group of all commands. Its help shows no names of types."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_type_names(super().get_params(ctx))


class _Command(TyperCommand):
    """This is one command. Its help shows no names of types, and it warns of an option that is given twice."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_type_names(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Warn of each option that is repeated though it takes one value, and then parse as Typer does."""
        values, _, given_parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter[Any](given_parameters).items():
            # This is no error, as a script may override an option on purpose.
            if times > 1 and not (parameter.multiple or parameter.is_flag):
                hint = " For several, put commas between them." if parameter.metavar.endswith(",...") else ""
                last = values[parameter.name]
                warn(f"{parameter.opts[0]} is given {times} times, and only the last counts: {last}.{hint}")
        return super().parse_args(ctx, args)


def options_of(function: Command) -> type[Options]:
    """Return the class that declares a command's options."""
    return next(iter(get_type_hints(function).values()))


def option_of(field: FieldInfo) -> Option:
    """Return the annotation that says how the command line shows a field."""
    (option,) = (entry for entry in field.metadata if isinstance(entry, Option))
    return option


def fields_by_panel(options_class: type[Options]) -> dict[str, FieldInfo]:
    """Return the fields of an `Options` class by name, in the order in which the help shows them."""
    fields = options_class.model_fields.items()
    return dict(sorted(fields, key=lambda pair: PANELS.index(option_of(pair[1]).panel)))


def add_command(app: typer.Typer, function: Command, job: str) -> None:
    """Add a command with the function's name and docstring, and with a parameter for each field of its `Options`.

    The help lists it under the title `job`.
    """
    options_class = options_of(function)

    def command(context: Any, **values: Any) -> None:
        """Call the function with only the options that the user typed, as some defaults depend on the others."""
        typed = {name: value for name, value in values.items() if context.get_parameter_source(name).name != "DEFAULT"}
        function(options_class.of(typed))

    # Typer finds a command's parameters in its signature.
    parameters = [inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    parameters += [_parameter_for(name, field) for name, field in fields_by_panel(options_class).items()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    register = app.command(function.__name__, cls=_Command, help=function.__doc__, rich_help_panel=job)
    register(command)


def _parameter_for(name: str, field: FieldInfo) -> inspect.Parameter:
    """Return the parameter that declares a field of an `Options` class to Typer."""
    option = option_of(field)
    for_help: dict[str, Any] = {
        "help": option.help,
        "metavar": option.metavar,
        "rich_help_panel": option.panel,
        "show_default": option.show_default,
    }
    declaration = typer.Argument(**for_help) if option.positional else typer.Option(flag(name), **for_help)
    value_type, default = _type_and_default(field, option)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[value_type, declaration]
    )


def _type_and_default(field: FieldInfo, option: Option) -> tuple[Any, Any]:
    """Return the type that Typer parses a field's value to, and the default that it shows.

    Only a field with a plain default is parsed by Typer. Any other goes on as text, for its `Options` class to read.
    """
    text_type: Any = list[str] if option.many else str
    if field.is_required():
        return text_type, inspect.Parameter.empty
    if not isinstance(field.default, int | float | str):
        return text_type | None, None
    # A float's default may be written as a whole number.
    value_type = float if field.annotation is float else type(field.default)
    return value_type, field.default
