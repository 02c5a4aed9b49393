"""The reference explains every public name, and its committed pages say what the source says.

Pages are compared by their words, so that no tool's version matters. To renew them, run
`python docs/reference.py`.
"""

import dataclasses
import doctest
import enum
import importlib
import inspect
import re
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
import typer.main

import mfjax
from mfjax import cli

DOCS = Path(__file__).parents[1] / "docs"
MODULES = """mfjax mfjax.plot mfjax.sensitivity mfjax.vehicle mfjax.vehicle.manoeuvres
    mfjax.control mfjax.export""".split()
SECTIONS = ("Args", "Attributes", "Returns", "Raises", "Examples")
STALE = "the page is out of date; run python docs/reference.py"


def is_ours(member):
    function = (
        member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
    )
    return inspect.isroutine(function) and "mfjax" in str(getattr(function, "__module__", ""))


def public(module):
    """The module's functions and classes by name, with the classes' methods and properties."""
    module = importlib.import_module(module)
    things = {name: getattr(module, name) for name in module.__all__}
    members = {
        f"{name}.{own}": member
        for name, kind in things.items()
        if inspect.isclass(kind)
        for own, member in inspect.getmembers(kind, is_ours)
        if not own.startswith(("_", "tree_"))
    }
    return {name: x for name, x in (things | members).items() if not inspect.ismodule(x)}


def docstring(thing):
    texts = [thing.__doc__]
    if inspect.isclass(thing) and is_ours(thing.__init__):
        texts.append(thing.__init__.__doc__)
    return "\n\n".join(inspect.cleandoc(text) for text in texts if text)


def parameters(thing):
    """Those of a dataclass are its fields."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return {}
    return {name: x for name, x in inspect.signature(thing).parameters.items() if name != "self"}


def explained(thing):
    """The names with a line of their own under Args or Attributes."""
    sections = re.findall(r"^(?:Args|Attributes):\n((?: .*\n?)+)", docstring(thing), re.M)
    return set(re.findall(r"^    \**(\w+): \S", "".join(sections), re.M))


def words(text):
    return re.findall(r"\w+", text)


def sections(page):
    """The text under each heading, by the name in the heading."""
    parts = re.split(r"^##+ .*`(.*)`\n", (DOCS / page).read_text("utf-8"), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


@pytest.mark.parametrize("module", MODULES)
def test_the_docstrings_explain_every_parameter_field_and_result(module):
    things, faults = public(module), []
    for name, thing in things.items():
        needed = {x for x in parameters(thing) if not x.startswith("_")}
        if dataclasses.is_dataclass(thing):
            needed |= {x.name for x in dataclasses.fields(thing) if not x.name.startswith("_")}
        bases = (x for x in getattr(thing, "__mro__", ()) if x in things.values())
        faults += [f"{name}: {x}" for x in needed.difference(*map(explained, [thing, *bases]))]
        titles = set(re.findall(r"^(\w+):$", docstring(thing), re.M))
        faults += [f"{name}: {x} is none of {SECTIONS}" for x in titles.difference(SECTIONS)]
        if inspect.isroutine(thing) and callable(thing):
            faults += [f"{name}: {x} is no parameter" for x in explained(thing) - needed]
            gives = inspect.signature(thing).return_annotation is not None
            faults += [f"{name}: Returns"] * (gives and "\nReturns:\n" not in docstring(thing))
        for _, states in inspect.getmembers(thing, lambda x: isinstance(x, enum.EnumType)):
            faults += [f"{name}: {x.name}" for x in states if x.name not in docstring(thing)]
    assert things and not faults, "\n".join(sorted(faults))


@pytest.mark.parametrize("module", MODULES)
def test_the_page_has_every_name_with_its_signature_and_docstring(module):
    things, page, index = public(module), sections(f"api/{module}.md"), sections("api.md")[module]
    assert page.keys() == things.keys(), STALE
    rows = dict(re.findall(r"^\| \[`(\w+)`\]\S+ (.*)", index, re.M))
    assert rows.keys() == {name for name in things if "." not in name}, STALE
    for name, row in rows.items():
        assert words(row) == words(docstring(things[name]).splitlines()[0]), STALE
    for name, thing in things.items():
        call, text = re.fullmatch(r"\s*(?:```python\n(.*?)```)?(.*)", page[name], re.S).groups()
        text = re.sub(r"```\w*", "", text).replace("**Parameters:**", "Args")
        assert words(text) == words(docstring(thing)), f"{name}: {STALE}"
        given = parameters(thing).values()
        if given and not any(x.name.startswith("_") for x in given):
            bare = " ".join(str(x.replace(annotation=x.empty)) for x in given)
            assert words(call) == words(f"{name} {bare}"), f"{name}: {STALE}"


def test_the_page_of_commands_has_every_flag_with_its_help():
    page, names = sections("commands.md"), typer.main.get_command(cli._app(None)).commands
    assert page.keys() == {f"mfjax {name}" for name in names}, STALE
    for name in names:
        command, text = typer.main.get_command(cli._app(name)).commands[name], page[f"mfjax {name}"]
        assert words(text.partition("**Usage**")[0]) == words(command.help), f"{name}: {STALE}"
        shown = [x for x in command.params if not x.hidden]
        lines = re.findall(r"^\* `(?!--help`)(.*?)`(.*)", text, re.M)
        assert len(lines) == len(shown), f"{name}: {STALE}"
        in_order = sorted(shown, key=lambda x: x.param_type_name)
        for parameter, (flags, line) in zip(in_order, lines, strict=True):
            place = f"{name} {parameter.opts[0]}"
            assert words(re.sub(r"\[.*?\]", "", line)), f"{place} has no help"
            # An old typer on a new click loses the help of arguments.
            wanted = " ".join(words(parameter.help or ""))
            assert wanted in " ".join(words(line)), f"{place}: {STALE}"
            if parameter.param_type_name == "option":
                spelt = set(re.findall(r"(?<!\S)-[\w-]+", flags))
                assert spelt == {*parameter.opts, *parameter.secondary_opts}, f"{place}: {STALE}"
                if parameter.show_default is True and type(parameter.default) in (int, float):
                    assert f"default: {parameter.default}" in line, f"{place}: {STALE}"


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_the_docstrings_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, thing in public(module).items():
        names = {"mfjax": mfjax, "np": np}
        example = doctest.DocTestParser().get_doctest(docstring(thing), names, name, None, None)
        assert not doctest.DocTestRunner(verbose=False).run(example).failed
