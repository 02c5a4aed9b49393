"""`report`: one self-contained page on which an engineer can sign a fit off."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.fitting.quality.by_sweep import LIMITS, ONE_SWEEP
from mfjax.fitting.result import FitResult, record_of
from mfjax.measurements.container import Measurements
from mfjax.models.tire import Tire
from mfjax.units import as_text
from mfjax.views import labels, verdicts
from mfjax.views.key_figures import KeyFigures
from mfjax.views.report import behaviour, contents, meanings, svg
from mfjax.views.report.charts import FitCharts


def report(
    result: FitResult,
    data: Measurements,
    path: files.PathLike,
    *,
    samples: Tire | None = None,
    axes: str = "iso",
) -> dict[str, Any]:
    """Write one HTML page with the verdicts, the key figures, and the data against the fit.

    Args:
        result: What `fit` returned.
        data: The measurements that `result` was fitted to.
        path: The .html file to write.
        samples: A batch from `bootstrap`, for the confidence bands. By default the bands follow
            from the standard errors.
        axes: The signs of the charts: "iso", "sae", "adapted-sae", "adapted-iso", or "data" for
            those in which the files of `data` were stored. Tables are always in ISO axes.

    Returns:
        The page's figures as plain data in SI units, as `mfjax fit --json` prints them.
    """
    require_page(Path(path))
    signs = labels.Signs.of(axes, data)
    figures = contents.of(result, data, samples)
    write_page(figures, result, data, samples, Path(path), signs)
    return figures


def require_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    files.require_writable(path)


def write_page(
    figures: dict[str, Any],
    result: FitResult,
    data: Measurements,
    samples: Tire | None,
    path: Path,
    signs: labels.Signs = labels.ISO,
    reword: Callable[[str], str] = str,
) -> None:
    """`reword` gives a message with its remedies as the reader would apply them."""
    import jinja2

    record = record_of(result)
    rows, used, *_ = record.usable(data)
    numbers = np.flatnonzero(used)
    outliers = {channel: np.isin(numbers, own) for channel, own in figures["outliers"].items()}
    drawn = FitCharts(result, rows, outliers, signs)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("mfjax.views.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"figure": _figure, "label": labels.label, "customary": _customary}
    pages.filters["percent"] = lambda x: "" if x is None else f"{100 * x:+.1f}"
    pages.filters |= {"reworded": reword, "sentence": _sentence, "caption": labels.ISO.caption}
    page = pages.get_template("page.html.jinja").render(
        **figures,
        size=(svg.WIDTH, svg.HEIGHT),
        signs=signs,
        channels=list(verdicts.of(result)),
        headlines=result._headlines(),
        by_load=verdicts.by_load(result),
        limits=LIMITS,
        one_sweep=ONE_SWEEP,
        key=KeyFigures.of(result),
        legend=drawn.legend(),
        picture=drawn.picture(),
        ellipse=behaviour.ellipse(drawn),
        trends={
            name: behaviour.trends(drawn, name) for name in ("fy", "fx") if name in result.trust
        },
        sections=list(drawn.sections()),
        band_charts=list(behaviour.bands(drawn, figures["bands"], samples)),
        parts=_by_part(result),
        lesser_parts=list(verdicts.lesser_parts(result)),
        loads=sorted({load for s in result.scores.values() for load, _ in s.by_load}),
        blocks=[block.names for block in record.covariances if len(block.names) > 1],
        reasons=verdicts.frozen_by_reason(result),
    )
    files.write_atomically(path, page.encode(errors="backslashreplace"))


def _figure(value: float | None, digits: int = 3) -> str:
    return "" if value is None else as_text(value, digits)


def _customary(value: float | None, name: str) -> float | None:
    return None if value is None else round(float(labels.customary(name, value)), 2)


def _sentence(text: str) -> str:
    """A message as a sentence. A first word that is a name, such as a file's, keeps its case."""
    is_word = re.match(r"[a-z']+[ ,]", text)
    return (text[:1].upper() + text[1:] if is_word else text) + "." * (text[-1:] not in ".?")


def _by_part(result: FitResult) -> dict[str, list[tuple[str, str]]]:
    """By part of the tire: the name and the meaning of each fitted coefficient."""
    known, parts = meanings.of(result.tire), defaultdict(list)
    for name in (name for name in known | result.stderr if name in result.stderr):
        part, meaning = known.get(name, ("Others", ""))
        parts[part].append((name, meaning))
    return parts
