"""Builds an FMU's shared libraries, and names their folders after what they were built for."""

import importlib.util
import os
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from mfjax import files
from mfjax.errors import InputError, keyword, remark

_FLAGS = ("-std=c99", "-O2", "-shared", "-fPIC", "-DFMI2_OVERRIDE_FUNCTION_PREFIX")
_FOR_WINDOWS = (sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu", "-s")

# The processors by their codes in the headers of ELF, PE and Mach-O files.
_ELF = {3: "x86", 62: "x86_64", 40: "aarch32", 183: "aarch64"}
_ELF |= {21: "ppc64le", 22: "s390x", 243: "riscv64", 258: "loongarch64"}
_PE = {0x14C: "x86", 0x8664: "x86_64", 0xAA64: "aarch64"}
_MACH_O = {0x1000007: "x86_64", 0x100000C: "aarch64"}
_BITS = {"x86": 32, "x86_64": 64}
"""The short names of FMI 2.0, such as darwin64, are for these processors alone."""
_SUFFIXES = {"windows": "dll", "darwin": "dylib"}


def built(name: str, source: bytes, windows: bool) -> dict[str, bytes]:
    """The libraries by their paths in the FMU: that of the user's compiler, and one for Windows."""
    if windows and not importlib.util.find_spec("ziglang"):
        raise InputError(
            "a binary for Windows needs the extra `windows`, or else pip install ziglang"
        )
    stated = shlex.split(os.environ.get("CC", ""), posix=os.name != "nt")
    choices = [stated] if stated else [["cc"], ["gcc"], ["clang"]]
    compilers = [choice for choice in choices if shutil.which(choice[0])][:1]
    if windows:
        compilers.append(list(_FOR_WINDOWS))
    if not compilers:
        remark(
            "no C compiler was found, so the FMU holds its source alone, for the importer to "
            "build; install gcc or clang, set CC, or give " + keyword("windows", True)
        )
    members = {}
    for compiler in compilers:
        library = _compiled(compiler, source)
        system, processors = _platform_of(library)
        if not processors or None in processors:
            raise InputError(f"{compiler[0]} built for a platform that is not known; see $CC")
        for processor in map(str, processors):
            short = system.replace("windows", "win")
            folder = f"{short}{_BITS[processor]}" if processor in _BITS else f"{processor}-{system}"
            members[f"binaries/{folder}/{name}.{_SUFFIXES.get(system, 'so')}"] = library
    return members


def _compiled(compiler: list[str], source: bytes) -> bytes:
    with files.temporary_folder() as folder:
        # Some compilers for Windows change any other suffix, and the rest take any.
        code, library = Path(folder, "tire.c"), Path(folder, "tire.dll")
        code.write_bytes(source)
        command = [*compiler, *_FLAGS, str(code), "-o", str(library), "-lm"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode or not library.exists():
            raise InputError(f"{' '.join(compiler)} could not build the FMU\n{done.stderr[-2000:]}")
        return library.read_bytes()


def _platform_of(library: bytes) -> tuple[str, list[str | None]]:
    """The system and the processors in a library's header. CC may name a cross-compiler."""

    def number(layout: str, offset: int) -> int:
        return struct.unpack_from(layout, library, offset)[0]

    if library.startswith(b"\x7fELF"):
        system = "freebsd" if library[7] == 9 else "linux"
        return system, [_ELF.get(number("<H" if library[5] == 1 else ">H", 18))]
    if library.startswith(b"MZ"):
        return "windows", [_PE.get(number("<H", number("<I", 0x3C) + 4))]
    if library.startswith(b"\xcf\xfa\xed\xfe"):
        return "darwin", [_MACH_O.get(number("<I", 4))]
    if library.startswith(b"\xca\xfe\xba\xbe"):  # A universal binary has several processors.
        return "darwin", [_MACH_O.get(number(">I", 8 + 20 * i)) for i in range(number(">I", 4))]
    return "", []
