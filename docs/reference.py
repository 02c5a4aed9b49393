"""Writes api.md, api/*.md and commands.md from the docstrings and the help of the commands.

Run `python docs/reference.py` after `pip install -e ".[docs]"`.
"""

import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import griffe
import griffe2md
import typer.cli

from mfjax import cli

DOCS = Path(__file__).parent
MODULES = """mfjax mfjax.plot mfjax.sensitivity mfjax.vehicle mfjax.vehicle.manoeuvres
    mfjax.control mfjax.export""".split()
NOTICE = "<!-- Written by `python docs/reference.py`. Change the source, and run that again. -->"
INDEX = """# Python reference

Look up any public function or class here, with its arguments and its fields. `help(mfjax.fit)`
shows the same text in Python, and [Commands](commands.md) covers the command line. Quantities are
in [SI units, radians and ISO axes](models.md#units-and-signs), and [-] marks one without a unit.
The examples need `import mfjax` and `import numpy as np`."""
PARSING: Any = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}


def main() -> None:
    index = [INDEX]
    for module in map(importlib.import_module, MODULES):
        title, page = f"`{module.__name__}`", f"api/{module.__name__}.md"
        public = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        public = {name: x for name, x in public.items() if not inspect.ismodule(x)}
        entries = (text for name, x in public.items() for text in entry(name, x, "##"))
        back = "The [index](../api.md) lists every public name."
        write(page, f"# {title}", inspect.getdoc(module), back, *entries)
        rows = (row(name, x, page) for name, x in public.items())
        index += [f"## {title}", "\n".join(["| Name | Purpose |", "|---|---|", *rows])]
    write("api.md", *index)
    write("commands.md", commands())


def write(page: str, *parts: Any) -> None:
    (DOCS / page).write_text("\n\n".join([NOTICE, *parts]) + "\n", "utf-8", newline="\n")


def row(name: str, thing: Any, page: str) -> str:
    anchor = "class-" * inspect.isclass(thing) + name.lower()
    summary = thing.__doc__.splitlines()[0].replace("|", r"\|")
    return f"| [`{name}`]({page}#{anchor}) | {summary} |"


def entry(name: str, thing: Any, level: str) -> Iterator[str]:
    """The heading, signature and docstring of a function, a property, or a class with members."""
    yield f"{level} {'class ' * inspect.isclass(thing)}`{name}`"
    if call := signature(name, thing):
        yield f"```python\n{call}\n```"
    yield rendered(thing.__doc__)
    if inspect.isclass(thing):
        if is_ours(thing.__init__) and thing.__init__.__doc__:
            yield rendered(thing.__init__.__doc__)
        for own, member in inspect.getmembers(thing, is_ours):
            if not own.startswith(("_", "tree_")):
                yield from entry(f"{name}.{own}", member, "###")


def is_ours(member: Any) -> bool:
    function = (
        member.func if isinstance(member, cached_property) else getattr(member, "fget", member)
    )
    return inspect.isroutine(function) and "mfjax" in str(getattr(function, "__module__", ""))


def signature(name: str, thing: Any) -> str | None:
    """It has no annotations, since most name private types. A private constructor has none."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return None
    given = [x for x in inspect.signature(thing).parameters.values() if x.name != "self"]
    if any(x.name.startswith("_") for x in given):
        return None
    bare = str(inspect.Signature([x.replace(annotation=x.empty) for x in given])).replace("'", '"')
    if len(name + bare) <= 100:
        return name + bare
    lines = re.split(r", (?![^(]*\))", bare[1:-1])
    return "".join([f"{name}(\n", *(f"    {line},\n" for line in lines), ")"])


def rendered(docstring: str) -> str:
    parsed = griffe.Docstring(docstring, parser="google", parser_options=PARSING)
    options: Any = {"show_root_heading": False}
    text = griffe2md.render_object_docs(griffe.Function("", docstring=parsed), options)
    # Fields and errors have no anchors to link to, and the stars of `**options` are no emphasis.
    text = re.sub(r"\[([\w*]+)\]\(#.*?\)", r"\1", text)
    text = re.sub(r"^- (?:\*\*|<code>)(\**\w+)(?:\*\*|</code>) –", r"- `\1`:", text, flags=re.M)
    return re.sub(r"(?<=\*\*Returns:\*\*)\s+- +–", "", text).strip()


def commands() -> str:
    """The command line imports only the chosen command, so each one comes from its own app."""
    group: Any = typer.main.get_command(cli._app(None))
    for name in group.commands:
        group.commands[name] = typer.main.get_command(cli._app(name)).commands[name]
    group.help += " This page has every flag, as `mfjax COMMAND --help` prints it."
    context = typer.Context(group)
    return typer.cli.get_docs_for_click(
        obj=group, ctx=context, name="mfjax", title="Commands"
    ).strip()


if __name__ == "__main__":
    main()
