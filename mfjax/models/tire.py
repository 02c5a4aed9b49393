"""The `Tire`: one packed vector of coefficients, with names. Its marks follow them."""

import copy
import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models import building, estimated, evaluation, marks, printing, ranges
from mfjax.models.arguments import as_input, as_inputs
from mfjax.models.backend.compiler import spliced
from mfjax.models.backend.maths import JAX, NUMPY, Value
from mfjax.models.batches import Batched, lined_up, shape_of
from mfjax.models.evaluation import Spliced
from mfjax.models.interface import Forces, Mode, Properties, Structure, require_mode
from mfjax.models.mf import factors, thermal
from mfjax.models.mf.coefficients import WITHOUT_TEMPERATURE
from mfjax.models.quantities import CHANNELS, RANGES, TESTED, Inputs
from mfjax.models.registry import (
    as_needed,
    definition,
    of_corrections,
    positions,
    require_known,
    structure_of,
    unknown_coefficient,
)
from mfjax.models.tuning import reshaping
from mfjax.models.tuning.trainable import Trainable, trainable

Member = TypeVar("Member", bound=Batched)


class Tire(Batched):
    """A tire model with its coefficients, or a batch of such tires.

    Get one from `mfjax.load`, `mfjax.fit`, `mfjax.example_tire` or `Tire.from_coefficients`. A tire
    is immutable, and it is a JAX pytree. Its coefficients are attributes, so
    `jax.grad(loss)(tire).PDY1` is the derivative of a loss by PDY1. A batch has a length, and takes
    NumPy's indexing.
    """

    __slots__ = ("_channels", "_info", "_spliced", "_structure", "_values")

    def __init__(
        self, _structure: Structure, _values: Value, _info: Mapping[str, Any] | None = None
    ) -> None:
        # JAX rebuilds tires around tracers and placeholders, so nothing is checked here.
        self._structure = _structure
        self._values = _values
        self._info = copy.deepcopy(_without_marks(_info)) if _info else {}
        self._channels: tuple[str, ...] | None = None
        self._spliced: Spliced | None = None

    @classmethod
    def from_coefficients(
        cls,
        model: str,
        coefficients: Mapping[str, Any],
        *,
        axes: str | None = None,
        combining: str | None = None,
        units: Mapping[str, str] | None = None,
        info: Mapping[str, Any] | None = None,
    ) -> "Tire":
        """Build a tire from named values. Those left out take their neutral defaults.

        Args:
            model: "mf52", "mf61", "mf62", "pac89", "pac94", "simple" or "per-load".
            coefficients: Single numbers by name, in upper or lower case, and in the model's own
                units. "pac89" and "pac94" also take the lists "a", "b" and "c", and "per-load"
                takes lists such as "Fz" and "By".
            axes: The axes that the coefficients were published in, which are "iso", "sae",
                "adapted-sae" or "adapted-iso". By default the sign of Fy's slope decides. MF 5.2
                and 6.x take only "iso".
            combining: The rule for combined slip; see `with_combining`. The default is "own" in MF
                5.2 and 6.x, and "equivalent-slip" in the other models.
            units: The units of the slips in a "simple" or "per-load" set whose B and Sh are not in
                SI, as in `{"alpha": "deg", "kappa": "%"}`. Those coefficients are converted to SI.
            info: The tire's provenance, such as its "name", "rim" and "source". Its "side" is
                "left", "right", "symmetric" or "unknown".

        Returns:
            One `Tire`.
        """
        tire = as_stored(model, coefficients, axes, combining, units, info)
        ranges.require_one_unit(tire)
        return tire

    @property
    def model(self) -> str:
        """The name of the equations, such as "mf61"."""
        return self._structure.model

    @property
    def axes(self) -> str:
        """The axes of the coefficients. Inputs and outputs are always in ISO axes."""
        return self._structure.axes

    @property
    def combining(self) -> str:
        """How the two slips act on each other; see `with_combining`."""
        return self._structure.combining

    @property
    def info(self) -> dict[str, Any]:
        """The tire's provenance, and its file's other keys and tables.

        JAX transformations drop these. The entries "side", "estimated" and "own_test" only show
        what one tire holds in its pytree, so they stay. Set the side with `mfjax.edit`.
        """
        if self._info.keys().isdisjoint(marks.IN_INFO):
            self._info.update(shown_marks(self))
        return self._info

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for one tire."""
        return shape_of(self._values)[:-1]

    @property
    def channels(self) -> tuple[str, ...]:
        """The outputs that this tire has coefficients for. The others are zero.

        It depends on the coefficients' values, so read it outside `jit`.
        """
        if getattr(self, "_channels", None) is None:
            present = definition(self._structure).channels(
                evaluation.named(self._values, self._structure)
            )
            self._channels = tuple(name for name in CHANNELS if np.asarray(present[name]).any())
        return self._channels or ()

    def forces(
        self,
        fz: ArrayLike,
        kappa: ArrayLike = 0.0,
        alpha: ArrayLike = 0.0,
        gamma: ArrayLike = 0.0,
        *,
        pressure: ArrayLike | None = None,
        vx: ArrayLike | None = None,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
        temperature: ArrayLike | None = None,
        mode: Mode = "capped",
    ) -> Forces:
        """Compute the steady-state forces and moments, in ISO axes.

        Each input is a number or an array. All inputs broadcast with each other and with the axes
        of a batch of tires. The method works under `jit`, `vmap` and `grad`.

        Args:
            fz: The load [N]. At or below zero the wheel is lifted, and every output is zero.
            kappa: The slip ratio [-], which is positive when driving.
            alpha: The slip angle [rad]. A positive one gives a negative `fy`.
            gamma: The inclination [rad], which is positive when the top leans to the right.
            pressure: The inflation pressure [Pa]. By default it is the tire's INFLPRES.
            vx: The forward speed [m/s]. By default it is the tire's LONGVL.
            mu_scale: A factor [-] that scales the peak forces and keeps the slip stiffnesses.
            stiffness_scale: A factor [-] that scales the slip stiffnesses and keeps the peaks.
            temperature: The temperature of the tread's surface [K]. By default it is the tire's
                TEMP_REF. A tire without temperature terms ignores it.
            mode: "capped" limits every curvature factor E to 1, is continuous through standstill,
                applies the tire's corrections, and gives ordinary combined slip to a tire without
                terms for it. "plain" reproduces MFeval with its limits off. "limited" reproduces
                MFeval with its limits on, and so clamps the inputs to the tire's ranges.

        Returns:
            The `Forces`, in the broadcast shape and the precision of the inputs. They are JAX
            arrays if any input is one, and otherwise NumPy arrays.

        Raises:
            InputError: An angle, the pressure or the temperature cannot be in SI units.

        Examples:
            >>> tire = mfjax.example_tire()
            >>> tire.forces(4000.0, alpha=np.radians([0, 2, 4, 8])).fy.shape
            (4,)
        """
        require_mode(mode)
        given = (fz, kappa, alpha, gamma, pressure, vx, mu_scale, stiffness_scale)
        inputs = with_temperature(self, as_inputs(*given), temperature)
        return evaluation.evaluate("forces", self._to_evaluate(), inputs, self._structure, mode)

    def properties(
        self,
        fz: ArrayLike,
        kappa: ArrayLike = 0.0,
        alpha: ArrayLike = 0.0,
        gamma: ArrayLike = 0.0,
        *,
        pressure: ArrayLike | None = None,
        vx: ArrayLike | None = None,
        temperature: ArrayLike | None = None,
        mode: Mode = "capped",
    ) -> Properties:
        """Compute the stiffnesses, friction, trail, radii and relaxation lengths.

        The inputs are those of `forces`, and broadcast in the same way.

        Args:
            fz: The load [N].
            kappa: The slip ratio [-].
            alpha: The slip angle [rad].
            gamma: The inclination [rad].
            pressure: The inflation pressure [Pa]. By default it is the tire's INFLPRES.
            vx: The forward speed [m/s]. By default it is the tire's LONGVL.
            temperature: The tread's temperature [K]. By default it is the tire's TEMP_REF.
            mode: The mode of the equations, as in `forces`.

        Returns:
            The `Properties` in SI units, in the broadcast shape of the inputs.
        """
        require_mode(mode)
        given = (fz, kappa, alpha, gamma, pressure, vx)
        inputs = with_temperature(self, as_inputs(*given), temperature)
        return evaluation.evaluate("properties", self._to_evaluate(), inputs, self._structure, mode)

    def at_temperature(self, temperature: ArrayLike | None = None) -> "Tire":
        """Make a tire that equals this one at one temperature.

        Args:
            temperature: The temperature of the tread's surface [K]. By default it is the tire's
                TEMP_REF. In MF 6.x an array makes a batch.

        Returns:
            A `Tire` without temperature terms or heating. It keeps its corrections.
        """
        if "TEMP_REF" not in positions(self._structure):
            return self
        temperature = in_kelvin(temperature)
        traced = any(isinstance(x, jax.core.Tracer) for x in (self._values, temperature))
        if not traced and temperature is not None and not np.isfinite(temperature).all():
            raise InputError("the temperature must be a finite number")
        plain = thermal.folded(self, temperature, JAX if traced else NUMPY)
        return self.replace(**plain, **WITHOUT_TEMPERATURE, **dict.fromkeys(thermal.HEATING, 0.0))

    def standard(self) -> "Tire":
        """Make the tire that other programs see in this one's file.

        Returns:
            A `Tire` with the standard coefficients alone. It has no corrections, and stands for the
            reference temperature.
        """
        if "TEMP_REF" not in positions(self._structure):
            return self
        return self.at_temperature().replace(**factors.WITHOUT_CORRECTIONS)

    def with_combining(self, rule: str) -> "Tire":
        """Put the same pure-slip curves under another rule for combined slip.

        Args:
            rule: "equivalent-slip" reads each curve at the size of both slips, and splits the force
                by their direction. "ellipse" takes the two pure forces as the half-axes of an
                ellipse. "weighting" reduces each pure force by a typical function of the other
                slip. With "none" the forces ignore each other, and "own" takes the R coefficients
                of MF 5.2 and 6.x.

        Returns:
            A `Tire` with the same coefficients and this rule.
        """
        model, axes, _, loads, _ = self._structure
        return Tire(structure_of(model, axes, rule, loads), self._values, self._info)

    def with_figures(
        self,
        channel: str = "fy",
        *,
        fz: ArrayLike | None = None,
        mu: ArrayLike | None = None,
        stiffness: ArrayLike | None = None,
        peak_slip: ArrayLike | None = None,
        mu_slope: ArrayLike | None = None,
        sliding_ratio: ArrayLike | None = None,
        side: int = 1,
    ) -> "Tire":
        """Give a force other figures at one load. Those that are not named keep their values.

        The figures are those of `mfjax.peak` and `sensitivity.trend` in pure slip, upright, and at
        the tire's own pressure and temperature. Arrays broadcast with the batch, and so make one.
        The method works under `jit`, `vmap` and `grad`.

        Args:
            channel: "fy" or "fx".
            fz: The load [N] at which the figures hold. By default it is the nominal load.
            mu: The size of the peak force over the load [-].
            stiffness: The size of the cornering stiffness [N/rad] or the slip stiffness [N].
            peak_slip: The size of the slip angle [rad] or the slip ratio [-] at the peak.
            mu_slope: The slope of `mu` against the load [1/N], which is negative if it falls.
            sliding_ratio: The force at a slip angle of 90°, or a slip ratio of 1, over the peak
                force [-].
            side: +1 for the figures at positive slip, -1 for those at negative slip, and 0 for the
                mean of both.

        Returns:
            A `Tire` of the same model. Under a JAX transformation, the force is NaN in a member
            whose figures no curve has.

        Raises:
            InputError: No curve has these figures together with those that are kept.

        Examples:
            >>> tire = mfjax.example_tire().with_figures("fy", mu=1.2, peak_slip=np.radians(9))
        """
        figures = reshaping.Figures(mu, stiffness, mu_slope, peak_slip, sliding_ratio)
        return reshaping.with_figures(self, channel, side, {"fz": fz, **figures._asdict()})

    def mirrored(self) -> "Tire":
        """Make the tire for the other side of the car.

        Returns:
            A `Tire` of the same model, in which α, γ, Fy, Mz and Mx have changed sign.
        """
        # A tire that states no side is a left one, as in a .tir file.
        is_unstated = sum(abs(marks.read(self, side)) for side in marks.SIDES) == 0
        sided = self._marked({"left": marks.read(self, "left") + is_unstated})
        return sided._mapped(lambda values: mirror_image(self._structure, values))

    def coefficients(self, names: Iterable[str] | None = None) -> dict[str, Value]:
        """List coefficients by name.

        Args:
            names: The names of the coefficients. By default all are listed.

        Returns:
            A dict that `replace` takes back. Each value has the shape of the batch, and the unit
            that the model defines for it.
        """
        chosen = list(positions(self._structure) if names is None else names)
        require_known(self._structure, chosen)
        return {name: getattr(self, name) for name in chosen}

    def trainable(self, names: str | Iterable[str]) -> Trainable:
        """Choose some coefficients to be trained by an optimiser, such as one of optax.

        They are scaled so that one learning rate suits all, such as 0.01 for Adam, and are held
        within plausible bounds. Call this on one tire, outside `jit`, `vmap` and `grad`.

        Args:
            names: One name or several. A pattern such as `"PKY*"` takes the matching coefficients
                that act on some force of this tire.

        Returns:
            A `Trainable`, whose `tire` gives the whole tire back.
        """
        return trainable(self, names)

    def replace(self, **changes: ArrayLike) -> "Tire":
        """Copy the tire with other values for the named coefficients.

        Args:
            **changes: The values by name, in the model's own units, as in `PDY1=0.9`. Each is a
                number, an array or a JAX tracer. Arrays broadcast with the batch, and so make one.

        Returns:
            The changed `Tire`.
        """
        require_known(self._structure, changes)
        index = positions(self._structure)
        # Finite floats need no check, and a fit sets them by the dozen.
        others = {
            n: x for n, x in changes.items() if not (isinstance(x, float) and math.isfinite(x))
        }
        shape = lined_up({"tires": self.shape} | {n: np.shape(x) for n, x in others.items()})
        traced = any(isinstance(x, jax.core.Tracer) for x in (self._values, *others.values()))
        for name, value in () if traced else others.items():
            if np.asarray(value).dtype.kind not in "biuf" or not np.isfinite(value).all():
                raise InputError(f"{name} must be a finite number")
        changed = self._with({index[name]: value for name, value in changes.items()}, shape)
        has_pressure = not traced and changes.keys() & {"INFLPRES", "NOMPRES"}
        if has_pressure and not any(ranges.conflicts(self)):
            ranges.require_one_unit(changed)
        return changed

    _named = coefficients

    def _varied(self, changes: Mapping[str, Any]) -> "Tire":
        return self.replace(**changes)

    def _on_side(self, side: str | None) -> "Tire":
        """One tire, labelled with this side if any. A symmetric one equals its mirror image."""
        if side is None:
            return self
        changes = {}
        if side.strip().lower() == "symmetric":
            changes = dict.fromkeys(definition(self._structure).odd, 0.0)
            for low, high in (keys[n] for keys in (RANGES, TESTED) for n in ("alpha", "gamma")):
                reach = float(max(-getattr(self, low), getattr(self, high)))
                changes |= {low: 0.0 - reach, high: reach}
        return self.replace(**changes)._marked(marks.of_side(side))

    def _marked(self, changes: Mapping[str, Any]) -> "Tire":
        """The tire with other values for some of its marks."""
        size = self._values.shape[-1]
        places = {size + marks.PLACES[name]: x for name, x in changes.items()}
        marked = self._with(places, self.shape)
        marked._channels, marked._spliced = self._channels, None
        return marked

    def _with(self, changes: Mapping[int, Any], shape: tuple[int, ...]) -> "Tire":
        """A batch of `shape`, with other values at some positions of the vector."""
        if any(isinstance(x, jax.core.Tracer) for x in (self._values, *changes.values())):
            tire = Tire(self._structure, spliced(self._values, changes, shape), self._info)
            base, earlier = self._spliced or (self._values, {})
            dtype = tire._values.dtype
            later = {position: jnp.asarray(x, dtype) for position, x in changes.items()}
            tire._spliced = Spliced(base, earlier | later)
            return tire
        whole = np.broadcast_to(self._values, (*shape, self._values.shape[-1]))
        values = np.array(whole, dtype=np.float64)
        for position, value in changes.items():
            values[..., position] = value
        return Tire(self._structure, _frozen(values), self._info)

    def _to_evaluate(self) -> Value:
        return getattr(self, "_spliced", None) or self._values

    def _mapped(self, function: Callable[[Any], Any]) -> "Tire":
        values = function(self._values)
        frozen = _frozen(values) if isinstance(values, np.ndarray) else values
        return Tire(self._structure, frozen, self._info)

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_"):
            raise AttributeError(name)
        index = positions(self._structure).get(name)
        if index is None:
            raise AttributeError(unknown_coefficient(self._structure, name))
        return self._values[..., index][()]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *positions(self._structure)]

    def __repr__(self) -> str:
        if self.shape:
            return f"Tire({self.model!r}, shape={self.shape})"
        return f"Tire({self.model!r}{printing.main_figures(self)})"


jax.tree_util.register_pytree_node(
    Tire,
    lambda tire: ((tire._values,), tire._structure),
    lambda model, leaves: Tire(model, *leaves),
)


def as_stored(
    model: str,
    coefficients: Mapping[str, Any],
    axes: str | None = None,
    combining: str | None = None,
    units: Mapping[str, str] | None = None,
    info: Mapping[str, Any] | None = None,
) -> Tire:
    """`Tire.from_coefficients` for what mfjax saved, which must open so that it can be mended."""
    if not isinstance(info, Mapping | None):
        raise InputError("info is a dict, as in {'name': 'Front'}")
    structure, values = building.build(model, coefficients, axes, combining, units or {})
    return with_info(Tire(structure, values), info) if info else Tire(structure, _frozen(values))


def with_info(tire: Tire, info: Mapping[str, Any]) -> Tire:
    """The same coefficients with another `info`, and with the marks that it shows."""
    return Tire(tire._structure, tire._values, info)._marked(marks.from_info(info))


def shown_marks(tire: Tire) -> dict[str, Any]:
    """The marks of one tire as entries of `info`. A batch or a traced tire shows none."""
    if not printing.is_one_tire(tire):
        return {}
    one = Tire(tire._structure, np.asarray(tire._values, float))
    if not one._values[-len(marks.NAMES) :].any():
        return {}
    one._info = tire._info
    flags = {"side": marks.side(one), marks.OWN_TEST: marks.has_own_test(one)}
    return {key: x for key, x in flags.items() if x} | {"estimated": estimated.of(one)}


def _without_marks(info: Mapping[str, Any]) -> dict[str, Any]:
    return {key: x for key, x in info.items() if key not in marks.IN_INFO}


def stack(tires: Sequence[Member]) -> Member:
    """Join tires, cars or vehicles into a batch, as `jax.vmap` takes it.

    Args:
        tires: A list of n tires that agree in model, axes and combining rule. It may instead hold
            cars, or vehicles of one kind. All members need the same `shape`.

    Returns:
        A batch of the members' type, whose first axis has the length n.
    """
    members: list[Any] = list(tires)
    if not all(isinstance(x, Batched) and type(x) is type(members[0]) for x in members):
        raise InputError("stack takes a list of tires, of cars, or of vehicles of one kind")
    if not members or isinstance(members[0], Tire):
        for field in Structure._fields:
            if len(values := {getattr(tire._structure, field) for tire in members}) != 1:
                kind = "number of loads" if field == "loads" else field
                raise InputError(
                    f"a batch needs tires of one {kind}, not {sorted(values) or 'none'}"
                )
    if len(shapes := {x.shape for x in members}) != 1:
        raise InputError(f"stack needs batches of one shape, not {sorted(shapes)}")
    if len({jax.tree.structure(x) for x in members}) != 1:
        raise InputError("a batch needs vehicles with the same options and models of tire")

    def joined(*leaves: Any) -> Value:
        on_host = not any(isinstance(x, jax.Array) for x in leaves)
        return _frozen(np.stack(leaves)) if on_host else jnp.stack(leaves)

    return jax.tree.map(joined, *members)


def mirror_image(structure: Structure, values: Value, chosen: Value = True) -> Value:
    """The vectors of a batch, with the `chosen` tires turned into those of the other side."""
    index = positions(structure)
    size = len(index) + len(marks.NAMES)
    order, signs = np.arange(size), np.ones(size, np.int8)
    ends = [keys[name] for keys in (RANGES, TESTED) for name in ("alpha", "gamma")]
    pairs = [[index[low], index[high]] for low, high in ends]
    signs[[*(index[name] for name in definition(structure).odd), *np.ravel(pairs)]] = -1
    for pair in (*pairs, [marks.PLACES["left"], marks.PLACES["right"]]):
        order[pair] = order[pair[::-1]]
    # The values are used once, in one gather, or else a gradient takes twice as long to compile.
    xp: Any = jnp if isinstance(values, jax.Array) else np
    chosen = xp.broadcast_to(chosen, values.shape[:-1])[..., None]
    moved = xp.take_along_axis(values, xp.where(chosen, order, np.arange(size)), axis=-1)
    return moved * xp.where(chosen, signs, 1) + 0.0  # the sum turns -0.0 into 0.0


def has_corrections(tire: Tire) -> bool:
    """Whether one tire, or any of a batch, has corrections in load or camber."""
    return bool(np.asarray(tire._values).take(of_corrections(tire._structure)[0], -1).any())


def without_idle_terms(tree: Any) -> Any:
    """A pytree for a compiled call, in which tires that are seen to have no corrections skip them.

    Such tires must not be returned to the user, whose own have one structure whatever their values.
    """

    return _of_tires(lambda x: Tire(as_needed(x._structure, x._values), x._values), tree)


def taken_apart(tree: Any) -> Any:
    """The same, but a single tire keeps its traced coefficients apart until it is `put_together`.

    A gradient through the call then has no terms for the other coefficients.
    """

    def apart(tire: Tire) -> Tire:
        if tire.shape or not tire._spliced:
            return without_idle_terms(tire)
        return Tire(as_needed(tire._structure, *tire._spliced), tire._spliced)

    return _of_tires(apart, tree)


def put_together(tree: Any) -> Any:
    def whole(tire: Tire) -> Tire:
        if not isinstance(tire._values, Spliced):
            return tire
        return Tire(tire._structure, tire._values.base)._with(tire._values.changes, ())

    return _of_tires(whole, tree)


def _of_tires(function: Callable[[Tire], Tire], tree: Any) -> Any:
    def is_tire(x: Any) -> bool:
        return isinstance(x, Tire)

    return jax.tree.map(lambda x: function(x) if is_tire(x) else x, tree, is_leaf=is_tire)


def ignores_temperature(tire: Tire) -> bool:
    """Whether the tire, or every one of a batch, is known to have no temperature terms."""
    place, values = positions(tire._structure).get("TEMP_REF"), tire._values
    return place is None or (isinstance(values, np.ndarray) and not values[..., place].any())


def with_temperature(tire: Tire, inputs: Inputs, temperature: Any) -> Inputs:
    """The inputs with a user's temperature. A tire that ignores it takes only its shape."""
    if temperature is None:
        return inputs
    temperature = in_kelvin(temperature)
    if not ignores_temperature(tire):
        return dataclasses.replace(inputs, temperature=temperature)
    shapes = {getattr(x, "shape", ()) for x in vars(inputs).values()}
    if (own := getattr(temperature, "shape", ())) in shapes:
        return inputs
    return dataclasses.replace(inputs, fz=inputs.fz + np.zeros(own, bool))


def in_kelvin(temperature: Any) -> Any:
    """The temperature as an argument. Degrees Celsius would pass for a very cold tire."""
    return as_input("temperature", temperature)


def require_single(tire: Tire, job: str) -> None:
    if not isinstance(tire, Tire):
        raise InputError(f"{job} takes a Tire, not {type(tire).__name__}; see mfjax.load")
    if tire.shape:
        raise InputError(f"{job} takes one tire, not a batch of shape {tire.shape}")


def require_side(side: str) -> None:
    if str(side).lower() not in marks.SIDES:
        raise InputError(f"the side of the car is one of {', '.join(marks.SIDES)}, not {side!r}")


def _frozen(values: np.ndarray) -> np.ndarray:
    values.setflags(write=False)
    return values
