"""`report`: one self-contained page on which an engineer can sign a fit off."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.fitting.result import FitResult, record_of
from mfjax.measurements.container import Measurements
from mfjax.models.tire import Tire
from mfjax.views import labels
from mfjax.views.report import contents, svg
from mfjax.views.report.charts import FitCharts


def report(
    result: FitResult, data: Measurements, path: files.PathLike, *, samples: Tire | None = None
) -> dict[str, Any]:
    """Write an HTML page with a verdict, the data against the fit, errors and bands.

    Returns its figures as plain data in SI units, as `mfjax fit --json` prints them.

    Args:
        data: The measurements that `result` was fitted to.
        samples: A batch from `bootstrap`, for the bands. By default the bands follow from the
            standard errors.
    """
    require_page(Path(path))
    figures = contents.of(result, data, samples)
    write_page(figures, result, data, samples, Path(path))
    return figures


def require_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    files.require_writable(path)


def write_page(
    figures: dict[str, Any], result: FitResult, data: Measurements, samples: Tire | None, path: Path
) -> None:
    import jinja2

    rows, used, _ = record_of(result).usable(data)
    numbers = np.flatnonzero(used)
    outliers = {channel: np.isin(numbers, own) for channel, own in figures["outliers"].items()}
    drawn = FitCharts(result, rows, outliers)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("mfjax.views.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"figure": _figure, "label": labels.label, "customary": _customary}
    page = pages.get_template("page.html.jinja").render(
        **figures,
        size=(svg.WIDTH, svg.HEIGHT),
        legend=drawn.legend(),
        sections=list(drawn.sections()),
        band_charts=list(drawn.bands(figures["bands"], samples)),
        loads=sorted({load for s in result.scores.values() for load, _ in s.by_load}),
        blocks=[block.names for block in record_of(result).covariances if len(block.names) > 1],
        reasons=_by_reason(figures["frozen"]),
    )
    files.write_atomically(path, page.encode(errors="backslashreplace"))


def _figure(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{float(f'{value:.{digits}g}') + 0:g}"


def _customary(value: float | None, name: str) -> float | None:
    return None if value is None else round(float(labels.customary(name, value)), 2)


def _by_reason(frozen: dict[str, str]) -> list[tuple[str, list[str]]]:
    names = sorted(frozen, key=frozen.__getitem__)
    return [(why, list(group)) for why, group in itertools.groupby(names, frozen.__getitem__)]
