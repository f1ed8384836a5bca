"""The first promise: surface.txt has a line for each name, argument, flag, route and setting that programs may use.

`python -m tests.contract.test_surface` adds the new lines, and never removes one.
"""

import importlib
import inspect
import sys
from pathlib import Path

import typer

from junior.settings import Settings
from junior_cli import commands
from tests.support import routes

ROOT = Path(__file__).parents[2]
SNAPSHOT = Path(__file__).with_name("surface.txt")
KIT = ["client", "deployment", "model", "needs", "postgres", "probe", "scenarios", "slack", "waiting"]
MODULES = ["junior", "junior_client", *(f"junior.testing.{name}" for name in KIT)]


def public_names(module):
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    return getattr(module, "__all__", [name for name in own if not name.startswith("_")])


def of_value(name, value):
    yield name
    if inspect.isclass(value):
        ours = [each for each in value.__mro__ if each.__module__.startswith("junior")]
        for member in {member for each in ours for member in [*vars(each), *inspect.get_annotations(each)]}:
            if member in ("__init__", "__call__") or not (member.startswith("_") or member == "model_config"):
                yield from of_value(f"{name}.{member}", inspect.getattr_static(value, member, None))
    elif inspect.isfunction(value):
        yield from of_function(name, value)


def of_function(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    if any(each.name.startswith("_") for each in parameters):  # only Junior calls it
        return
    required = [each.name for each in parameters if each.default is each.empty and "VAR" not in each.kind.name]
    yield f"{name} {'awaited ' * inspect.iscoroutinefunction(function)}needs ({', '.join(required)})"
    for position, parameter in enumerate(parameters):
        yield f"{name} takes {parameter.name}{'' if parameter.kind >= parameter.KEYWORD_ONLY else f' at {position}'}"


def of_command(name, command):
    yield f"{name} needs ({', '.join(each.name for each in command.params if each.required)})"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{name} takes {each.name} at {position}" for position, each in enumerate(arguments))
    for option in (each for each in command.params if each not in arguments):
        yield from (f"{name} {flag}{'' if option.is_flag else ' VALUE'}" for flag in option.opts)
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {word}", subcommand)


def surface():
    lines = {f"command {line}" for line in of_command("junior", typer.main.get_command(commands.app))}
    for module in map(importlib.import_module, MODULES):
        for name in public_names(module):
            lines |= {f"python {line}" for line in of_value(f"{module.__name__}.{name}", getattr(module, name))}
    lines |= {f"route {method} {path}" for method, path in routes.handlers()}
    return lines | {f"setting {name.upper()}" for name in Settings.model_fields}


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def test_nothing_that_was_promised_is_gone():
    assert sorted(promised() - surface()) == []


def test_all_that_is_public_is_promised():
    assert sorted(surface() - promised()) == [], "Run `python3 run.py python -m tests.contract.test_surface`."


def test_only_an_optional_argument_at_the_end_keeps_a_function_whole():
    before = set(of_function("f", lambda a, b=1: None))
    assert before <= set(of_function("f", lambda a, b=1, c=2: None))
    for broken in (lambda a: None, lambda a, b: None, lambda a, c=2, b=1: None, lambda a, *, b=1: None):
        assert not before <= set(of_function("f", broken))


if __name__ == "__main__":
    sys.path.append(str(ROOT / "clients/python/src"))
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(promised() | surface())), "utf-8")
