"""A tire as a Functional Mock-up Unit, FMI 2.0."""

import io
import uuid
import zipfile
from pathlib import Path

import numpy as np

from mfjax import files
from mfjax.errors import InputError, remark
from mfjax.export import binaries, c_source, fmi_functions, text
from mfjax.export.recording import Recording
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Mode
from mfjax.models.quantities import OUTPUTS
from mfjax.models.tire import Tire
from mfjax.vehicle import kinematics

_LENGTHS = {"kappa": "relaxation_x", "alpha": "relaxation_y"}


def to_fmu(
    tire: Tire,
    path: files.PathLike,
    *,
    relaxation: bool = False,
    windows: bool = False,
    mode: Mode = "capped",
) -> None:
    """Write one tire as an FMI 2.0 unit for Model Exchange and Co-Simulation.

    The FMU needs no Python to run. Its inputs and outputs are those of `Tire.forces` for one point,
    in SI units and ISO axes. It holds its C source, and a binary from `$CC`, cc, gcc or clang, in
    the folder of the platform that this compiler builds for. Without a compiler it holds the source
    alone, and a remark says so.

    Args:
        tire: One tire.
        path: The file, whose name ends in .fmu.
        relaxation: Whether the slips lag by the tire's relaxation lengths.
        windows: Whether it also holds a binary for 64-bit Windows on x86. That needs the extra
            `windows`, and no other compiler.
        mode: The mode of the equations, as in `Tire.forces`.
    """
    path = Path(path)
    if path.suffix.lower() != ".fmu":
        raise InputError(f"{path}: an FMU's name ends in .fmu")
    files.require_writable(path)
    recording, name = Recording(tire, mode), c_source.identifier(path.stem)
    lag_rates = _lag_rates(tire, recording) if relaxation else {}
    forces = {f"out[{i}]": recording.forces[output] for i, output in enumerate(OUTPUTS)}
    about = text.about(tire, mode)
    context = {
        "name": name,
        **recording.signature(),
        "states": list(lag_rates),
        "forces": c_source.body(recording, forces),
        "lag_rates": lag_rates
        and c_source.body(
            recording, {f"lag_rate[{i}]": x for i, x in enumerate(lag_rates.values())}
        ),
        # A lagged slip is not fed through, which spares the importer an algebraic loop.
        "direct": [i for i, field in enumerate(recording.inputs, 1) if field not in lag_rates]
        + [len(recording.inputs) + len(OUTPUTS) + i + 1 for i in range(len(lag_rates))],
        "idle": fmi_functions.IDLE,
        "functions": fmi_functions.WORKING + [function for function, *_ in fmi_functions.IDLE],
    }
    context["guid"] = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, repr(context))}}}"
    source = text.render("fmu.c", context | {"about": map(text.for_c_comment, about)})
    members = {
        "modelDescription.xml": text.render("modelDescription.xml", context | {"about": about}),
        f"sources/{name}.c": source,
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in (members | binaries.built(name, source, windows)).items():
            archive.writestr(member, data)
    files.write_atomically(path, content.getvalue())


def _lag_rates(tire: Tire, recording: Recording) -> dict[str, Value]:
    """The speed over the relaxation length [1/s], for each slip that has such a length."""
    xp, lengths = Maths(**recording.graph.functions), recording.properties()
    speed = kinematics.guarded_speed(recording.inputs["vx"], xp=xp)
    rates = {
        slip: speed / xp.maximum(lengths[length], kinematics.SHORTEST_RELAXATION)
        for slip, length in _LENGTHS.items()
        if not np.isnan(lengths[length].constant or 0.0)
    }
    if not rates:
        raise kinematics.no_relaxation(tire.model)
    kinematics.remark_on_estimated_lengths(tire)
    if lacking := _LENGTHS.keys() - rates.keys():
        remark(
            f"the tire has no relaxation length for {min(lacking)}, which therefore acts at once"
        )
    return rates
