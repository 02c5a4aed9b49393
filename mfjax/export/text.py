"""Templates, and a tire's own words made safe for them."""

import re
from collections.abc import Mapping
from typing import Any

from mfjax.models.tire import Tire

_LONGEST = 500


def render(template: str, context: Mapping[str, Any]) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mfjax.export"),
        autoescape=jinja2.select_autoescape(["xml.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(context).encode()


def about(tire: Tire, mode: str) -> list[str]:
    """Lines that describe the tire. They have no control characters, which XML cannot hold."""
    keys = "name", "rim", "side", "source", "unsound"
    lines = [f"{key}: {tire.info[key]}" for key in keys if key in tire.info]
    lines.append(f"model: {tire.model}, with {tire.combining} combining, in {mode} mode")
    return ["".join(c if c.isprintable() else " " for c in line[:_LONGEST]) for line in lines]


def for_c_comment(line: str) -> str:
    """The line with the marks of comments and trigraphs broken up, and no backslash at its end."""
    parted = re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", line).rstrip()
    return parted + "." * parted.endswith("\\")
