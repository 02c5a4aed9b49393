"""A tire as a Functional Mock-up Unit, FMI 2.0."""

import io
import os
import platform
import shlex
import shutil
import subprocess
import sys
import uuid
import zipfile
from pathlib import Path

import numpy as np

from mfjax import files
from mfjax.errors import InputError, remark
from mfjax.export import c_source, fmi_functions, text
from mfjax.export.recording import Recording
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Mode
from mfjax.models.quantities import OUTPUTS
from mfjax.models.tire import Tire
from mfjax.vehicle import kinematics

_LENGTHS = {"kappa": "relaxation_x", "alpha": "relaxation_y"}
_FLAGS = ("-std=c99", "-O2", "-shared", "-fPIC", "-DFMI2_OVERRIDE_FUNCTION_PREFIX")
_SUFFIXES = {"windows": "dll", "darwin": "dylib"}
_X86 = ("x86_64", "amd64", "x86", "i386", "i686")


def to_fmu(
    tire: Tire, path: files.PathLike, *, relaxation: bool = False, mode: Mode = "capped"
) -> None:
    """Write one tire as an FMI 2.0 unit for Model Exchange and Co-Simulation.

    The FMU needs no Python to run. Its inputs and outputs are those of `Tire.forces` for one point,
    in SI units and ISO axes. It holds its C source, and a binary for this machine from `$CC`, cc,
    gcc or clang. Without a compiler it holds the source alone, and a remark says so.

    Args:
        tire: One tire.
        path: The file, whose name ends in .fmu.
        relaxation: Whether the slips lag by the tire's relaxation lengths.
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
        for member, data in (members | _binary(name, source)).items():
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


def _binary(name: str, source: bytes) -> dict[str, bytes]:
    stated = shlex.split(os.environ.get("CC", ""), posix=os.name != "nt")
    choices = [stated] if stated else [["cc"], ["gcc"], ["clang"]]
    compiler = next((choice for choice in choices if shutil.which(choice[0])), None)
    if compiler is None:
        remark(
            "no C compiler was found, so the FMU holds its source alone, for the importer to "
            "build; install gcc or clang, or set CC"
        )
        return {}
    suffix = _SUFFIXES.get(platform.system().lower(), "so")
    with files.temporary_folder() as folder:
        code, library = Path(folder, "tire.c"), Path(folder, f"tire.{suffix}")
        code.write_bytes(source)
        command = [*compiler, *_FLAGS, str(code), "-o", str(library), "-lm"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode or not library.exists():
            raise InputError(
                f"{compiler[0]} could not build the FMU; see $CC\n{done.stderr[-2000:]}"
            )
        return {f"binaries/{_platform_folder()}/{name}.{suffix}": library.read_bytes()}


def _platform_folder() -> str:
    """The standard's short names, such as darwin64, are for x86 alone."""
    system, machine = platform.system().lower(), platform.machine().lower()
    if machine in _X86:
        return system.replace("windows", "win") + ("64" if sys.maxsize > 2**32 else "32")
    return f"{machine.replace('arm64', 'aarch64')}-{system}"
