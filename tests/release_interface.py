"""The documented interface as plain data. `python tests/release_interface.py` prints it, to pin a release."""

import inspect
import json
from pathlib import Path

import typer

import bayes_zp as zp
from bayes_zp.cli.main import app
from zpr2.cli import app as zpr2_app

REFERENCE = (Path(__file__).parents[1] / "docs/reference.md").read_text("utf-8")


def arguments(function):
    """By name: its place if it can be given without its name, and its default."""
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: [place if each.kind == each.POSITIONAL_OR_KEYWORD else None, _default(each)]
        for place, each in enumerate(parameters)
        if each.kind != each.VAR_KEYWORD
    }


def _default(parameter):
    return "required" if parameter.default is parameter.empty else repr(parameter.default)


def is_documented(owner, name):
    """Whether the reference lists it as a method or attribute of that class."""
    row = next(line for line in REFERENCE.splitlines() if line.startswith(f"| `{owner}` |"))
    return f"`{name}`" in row


def python_names():
    found = {f"plots.{name}": getattr(zp.plots, name) for name in zp.plots.__all__}
    for name in zp.__all__:
        found[name] = thing = getattr(zp, name)
        if name in ("Corpus", "Fit", "Model"):
            fields = getattr(thing, "__dataclass_fields__", ())
            members = {each: getattr(thing, each, None) for each in (*dir(thing), *fields)}
            found |= {f"{name}.{each}": member for each, member in members.items() if is_documented(name, each)}
    # Fits and warnings come from the package, never from their constructors.
    return {
        name: arguments(thing) if callable(thing) and not name.endswith(("Fit", "Warning")) else {}
        for name, thing in sorted(found.items())
    }


def flags():
    """By command: each flag or numbered argument, and its default."""
    found = {}
    for program, each in (("bayes-zp", app), ("zpr2", zpr2_app)):
        for name, command in typer.main.get_command(each).commands.items():
            places = iter(range(1, 10))
            found[f"{program} {name}"] = {
                flag if flag.startswith("-") else f"argument {next(places)}": [
                    None,
                    "required" if parameter.required else repr(parameter.default),
                ]
                for parameter in command.params
                for flag in (*parameter.opts, *parameter.secondary_opts)
            }
    return found


def interface():
    return python_names() | flags()


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in interface().items()) + "\n}")
