"""One fit that is to be done, with its settings.

`Keywords` declares each setting once. The signature and the docstring of `fit`, the checks of
limits, the flags of `mfjax fit` and the keys of its TOML file all follow from it.
"""

# ruff: noqa: RUF009 (it does not see that `_keyword` returns a field)

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, ParamSpec, Protocol, TypeVar

from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.planning.estimates import Estimate
from mfjax.measurements.container import Measurements
from mfjax.models import registry
from mfjax.models.interface import Structure
from mfjax.models.tire import Tire

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Choices:
    """What `initial`, `free`, `fixed` and `bounds` say of each coefficient."""

    values: Mapping[str, float] = field(default_factory=dict)
    """The coefficients of the initial tire, and those fixed at a value."""
    bounds: Bounds = field(default_factory=dict)
    held: Mapping[str, str] = field(default_factory=dict)
    """The coefficients that must not be fitted, with the reason."""
    asked: frozenset[str] = frozenset()
    """The coefficients named as free or given bounds. They are fitted even if usually held."""


class Limits(NamedTuple):
    """The least and the greatest value of a number, and its unit in words."""

    low: float
    high: float
    unit: str = ""


class About(NamedTuple):
    """What is known of a keyword besides its type and its default."""

    text: str
    """Its description. The first sentence is also the help of its flag."""
    reach: Literal["python", "file", "flag"] = "flag"
    """Whether it is for Python alone, for the TOML file too, or for a flag as well."""
    limits: Limits | None = None
    quantity: str = ""
    """The input whose units it may have in the TOML file."""


def _keyword(default: Any, text: str, **about: Any) -> Any:
    return field(default=default, metadata={"about": About(text, **about)})


@dataclass(frozen=True, kw_only=True, eq=False)
class Keywords:
    """The keywords of `fit`."""

    model: str | None = _keyword(
        None,
        'The model, which is "mf52", "mf61", "mf62", "pac89", "pac94", "simple" or "per-load"; by '
        'default "mf61". With `initial`, it is that tire\'s.',
    )
    starts: int = _keyword(
        64,
        "The most starting points in each stage. The first is `initial` or an estimate from the "
        "data, and the others are quasi-random. An eighth of them, and at least eight, are tried "
        "first, and the others if those disagree or the rows are few.",
        limits=Limits(1, 2**16),
    )
    all_starts: bool = _keyword(False, "Whether to try every start, even if the first ones agree.")
    seed: int = _keyword(
        0, "The seed that draws the starting points. The same data and seed give the same tire."
    )
    radius: float | None = _keyword(
        None,
        "The unloaded radius [m], which the moments of MF 5.2 and 6.x need. By default the "
        "measured radii give it, or else the `size`.",
        limits=Limits(0.01, 3, "metres"),
    )
    bounds: Bounds | None = _keyword(
        None,
        '(low, high) by coefficient, such as `{"PCY1": (1, 3)}`. Equal ends fix a coefficient. '
        "Bounds also free one that is usually held, such as PKY4. By default the bounds follow "
        "from the data.",
        reach="file",
    )
    combining: str | None = _keyword(
        None,
        'The rule for combined slip in a model without terms for it: "weighting", '
        '"equivalent-slip", "ellipse" or "none". See `Tire.with_combining`. By default it is that '
        'of `initial`, or else "equivalent-slip".',
    )
    trail: bool = _keyword(
        False, 'Whether "simple" and "per-load" fit Mz as a trail times Fy, not as its own curve.'
    )
    initial: Tire | None = _keyword(
        None, "A tire to start from. Whatever is not fitted keeps this tire's value.", reach="file"
    )
    free: Iterable[str] | None = _keyword(
        None,
        'The only coefficients of `initial` to fit, as names or as patterns such as `"LMU*"`. By '
        "default all that the data inform are fitted.",
        reach="file",
    )
    fixed: Iterable[str] | Mapping[str, float] | None = _keyword(
        None,
        "The coefficients not to fit, as a dict with their values or as names and patterns. Those "
        "without a value keep that of `initial`, or else their starting guess.",
        reach="file",
    )
    stages: Iterable[str] | None = _keyword(
        None,
        'The stages to run, of "fy", "fx", "mz" and, for MF 5.2 and 6.x, "fx_combined", '
        '"fy_combined", "mz_combined", "mx" and "my". By default all run that have data.',
        reach="file",
    )
    nominal_load: float | None = _keyword(
        None,
        "FNOMIN [N]. By default it is the middle load of the data.",
        reach="file",
        limits=Limits(0.1, 1e7, "newtons"),
        quantity="fz",
    )
    nominal_pressure: float | None = _keyword(
        None,
        "NOMPRES [Pa]. By default it is the middle pressure of the data.",
        reach="file",
        limits=Limits(5e3, 5e6, "pascals"),
        quantity="pressure",
    )
    weights: str = _keyword(
        "own",
        'The weights of the rows: "own", "none" or "load". "own" takes the data\'s `weight` if '
        "there is one, and where the formula misses a force it makes light loads and small slips "
        'count more. With "none" all rows count alike. "load" measures each error against its '
        "load.",
    )
    loss: str | Callable[[Any, Any], Any] = _keyword(
        "tukey",
        '"tukey", "huber", "cauchy", "squared", or a JAX function of (predicted, measured) in SI '
        "units. Such a function gives a loss for each row, whose weighted mean is minimised. One "
        "number for all rows serves too, but not with weights or a bootstrap.",
        reach="file",
    )
    optimizer: Any = _keyword(
        None,
        "An optax optimiser, for a `loss` that is a function. The default is Adam.",
        reach="python",
    )
    optimizer_steps: int = _keyword(
        500,
        "The number of steps that this optimiser takes.",
        reach="python",
        limits=Limits(1, 10**6),
    )
    plausible: bool = _keyword(
        True,
        "Whether the tire is kept plausible. False follows the data alone. What they leave open is "
        "then no longer that of an ordinary tire, E may pass 1, and friction and stiffness may "
        "change sign.",
        reach="file",
    )
    sliding_ratio: float | None = _keyword(
        None,
        "The force in full sliding over its peak [-], where the data do not go that far. Full "
        "sliding is a locked wheel for Fx, and a slip angle of 90° for Fy. By default the ratio is "
        "like that of an ordinary tire.",
        limits=Limits(0.3, 1, "shares of the peak"),
    )
    size: str | None = _keyword(
        None,
        'The size on the sidewall, such as "205/55R16 91V" or "16x7.5-10". By default it is the '
        "size in the data's header. Dimensions that nothing states are estimated in MF 5.2 and "
        "6.x, and a load index sets the estimate of the vertical spring.",
    )
    width: float | None = _keyword(
        None,
        "The tire's width [m]. It wins over `size`, as do the next three.",
        limits=Limits(0.002, 2, "metres"),
    )
    aspect_ratio: float | None = _keyword(
        None,
        "The height of the sidewall over the width [-], such as 0.55.",
        limits=Limits(0.1, 2, "shares of the width"),
    )
    rim_radius: float | None = _keyword(
        None, "The rim's radius [m].", limits=Limits(0.002, 1.5, "metres")
    )
    rim_width: float | None = _keyword(
        None, "The rim's width [m].", limits=Limits(0.002, 1.5, "metres")
    )
    side: str | None = _keyword(
        None,
        'The side of the car that the test stands for, which is "left", "right" or "symmetric". By '
        "default it is unknown. A symmetric tire is fitted without the asymmetry of its test.",
    )
    temperature: bool = _keyword(
        False,
        "Whether to fit how the tire follows its tread's temperature, and how the tread heats. It "
        "takes MF 6.x, and is implied by an `initial` that has such terms.",
    )
    corrections: bool = _keyword(
        True,
        "Whether friction and stiffness get corrections in load and camber where the formula "
        "cannot follow them. They are for MF 5.2 and 6.x, and are kept only if they predict "
        "left-out sweeps better. Other programs see `tire.standard()`.",
    )
    progress: bool | None = _keyword(
        None,
        "Whether to show a progress bar on stderr. By default a long run shows one on a terminal "
        "or in a notebook.",
        reach="python",
    )


ABOUT: dict[str, About] = {x.name: x.metadata["about"] for x in fields(Keywords)}

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)


class _Fit(Protocol[P, R_co]):
    def __call__(self, data: Measurements, *args: P.args, **kwargs: P.kwargs) -> R_co: ...


def takes(declared: Callable[P, Keywords]) -> Callable[[Callable[..., R_co]], _Fit[P, R_co]]:
    """Spell out the keywords of a function of `(data, **keywords)`, for `help` and for editors.

    Their descriptions take the place of `{keywords}` in its docstring.
    """

    def spelt_out(function: Any) -> Any:
        own, keywords = inspect.signature(function), inspect.signature(declared).parameters
        function.__signature__ = own.replace(
            parameters=[own.parameters["data"], *keywords.values()]
        )
        lines = []
        for name, about in ABOUT.items():
            text = f"{name}: {about.text}"
            if about.limits:
                text += f" Its range is {about.limits.low:,.10g} to {about.limits.high:,.10g}."
            lines.append(textwrap.fill(text, 96, initial_indent=" " * 4, subsequent_indent=" " * 8))
        docstring = inspect.getdoc(function) or ""
        function.__doc__ = docstring.replace("    {keywords}", "\n".join(lines))
        return function

    return spelt_out


@dataclass(frozen=True, kw_only=True, eq=False)
class Options(Keywords):
    """The keywords once they are checked, and completed from the initial tire."""

    model: Any = None
    choices: Choices = field(default_factory=Choices, repr=False)

    def structure(self) -> Structure:
        """The model, axes and combining rule of the tire to be fitted."""
        if self.initial is None:
            return registry.structure_of(self.model, None, self.combining)
        model, axes, rule, loads, _ = self.initial._structure
        return registry.structure_of(model, axes, self.combining or rule, loads)

    def stated(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        return {f.name: x for f in fields(Keywords) if (x := getattr(self, f.name)) != f.default}

    def asks_for(self, part: str) -> bool:
        return self.stages is None or part in self.stages

    def fits_the_carcass(self) -> bool:
        """Whether the spring and the lags are fitted. One who refits a part wants that alone."""
        return self.initial is None or not (self.free or self.stages)

    def keeps_a_tire(self) -> bool:
        """Whether some coefficients keep the values of an initial tire."""
        return self.initial is not None and bool(self.choices.held)

    def first_starts(self) -> int:
        """How many starts are tried before the search asks whether they agree."""
        return self.starts if self.all_starts else min(max(self.starts // 8, 8), self.starts)

    def cost(self) -> Loss:
        if isinstance(self.loss, str):
            return Loss(self.loss)
        return Loss("tukey", self.loss, self.optimizer, self.optimizer_steps)


@dataclass(frozen=True)
class WarmStart:
    """The result of a fit to nearly the same data. It is polished, and no search is made."""

    values: Mapping[str, float]
    frozen: Mapping[str, str]
    weight_factors: Mapping[str, Mapping[str, float]]
    """By stage and topic: the factor on the weight of the priors or limits that it ended with."""
    estimates: Mapping[str, Estimate]
    trail: float
    """These two are as in `State`."""
    emphasis: Mapping[str, float]
    """By stage: what its `Solution` has."""


@dataclass(frozen=True)
class Task:
    data: Measurements
    options: Options
    nominal_speed: float | None = None
    """LONGVL [m/s]. By default it is the middle speed of the data."""
    warm_start: WarmStart | None = None
    prior_seed: tuple[int, ...] | None = None
    """A bootstrap draws the means of the priors with this seed, so that it shows their spread."""
    lags: tuple[Lag, ...] = ()
    """How the forces lag behind the slips in these data."""
    is_repeat: bool = False
    """Whether it repeats a fit for its forces alone, on rows that were screened already."""
    is_measured: bool = True
    """False for the curves of another tire, to which no rig has added anything."""
