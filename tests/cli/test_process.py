"""Ctrl-C, output that is redirected or cannot be written, and file names that are not UTF-8."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import mfjax
from tests.fitting.cases import cornering

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and files")
OPENING = """
import gc, hashlib, os, pathlib, signal, sys, threading, time
from mfjax import cli, files
from mfjax.fitting import progress

def interrupt(*_):
    signal.raise_signal(signal.SIGINT)

def work():
{}

signal.signal(signal.SIGINT, signal.{})
cli._app = lambda chosen: lambda prog_name: sys.exit(work())
cli.script()
"""
INTERRUPTIONS = {
    "in a callback of the garbage collector": "gc.callbacks.append(interrupt); gc.collect()",
    "in a finaliser": "type('Dying', (), {'__del__': interrupt})()",
    "with a temporary folder": "with files.temporary_folder(): interrupt()",
    "while a thread works": "threading.Thread(target=time.sleep, args=[600]).start(); interrupt()",
    "in a long call of compiled code": (
        "threading.Timer(0.1, interrupt).start(); hashlib.pbkdf2_hmac('sha1', b'', b'', 2**31 - 1)"
    ),
}


def run(work, folder, *, handler="default_int_handler", stdout=subprocess.PIPE, **variables):
    """Run these lines as a command would be run. It needs no JAX, so it starts at once."""
    script = OPENING.format(textwrap.indent(work, "    "), handler)
    variables |= {"TMPDIR": str(folder), "PYTHONUNBUFFERED": ""}
    return subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | variables,
        stdout=stdout,
        stderr=subprocess.PIPE,
        timeout=60,
    )


@pytest.mark.parametrize("moment", INTERRUPTIONS)
def test_ctrl_c_ends_a_command_and_leaves_the_old_file(moment, tmp_path):
    (old := tmp_path / "tire.tir").write_text("old")
    write = "files.write_atomically(pathlib.Path('tire.tir'), b'new')"
    done = run(f"print('begun')\n{INTERRUPTIONS[moment]}\n{write}", tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGINT, b"begun\n", b"")
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"


def test_ctrl_c_lets_a_file_that_is_being_written_become_whole(tmp_path):
    (old := tmp_path / "tire.tir").write_text("old")
    work = """files.shutil.copymode = interrupt
files.write_atomically(pathlib.Path('tire.tir'), b'new'); print('went on')"""
    done = run(work, tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGINT, b"", b"")
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "new"


def test_ctrl_c_in_a_progress_bar_leaves_the_cursor_visible(tmp_path):
    work = "with progress.bar(True) as report: report('Fitting', 0.5); interrupt()"
    done = run(work, tmp_path, FORCE_COLOR="1", TERM="xterm")
    assert done.returncode == -signal.SIGINT
    assert b"Fitting" in done.stderr and b"\x1b[?25l" not in done.stderr


@pytest.mark.parametrize(
    ("work", "status"), [("pass", 0), ("return 3", 3), ("return 'error: no'", 1), ("1 / 0", 1)]
)
def test_the_process_ends_with_the_status_of_its_command_and_all_its_output(work, status, tmp_path):
    done = run(f"print('no end of line', end='')\n{work}", tmp_path)
    assert (done.returncode, done.stdout) == (status, b"no end of line")
    assert bool(done.stderr) == (status == 1)


def test_a_background_job_goes_on_ignoring_ctrl_c(tmp_path):
    assert run("interrupt()", tmp_path, handler="SIG_IGN").returncode == 0


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [
        ("utf-8", r"μ ≤ 3° \udce9"),
        ("cp1252", r"\u03bc \u2264 3° \udce9"),
        ("ascii", r"\u03bc \u2264 3\xb0 \udce9"),
    ],
)
def test_what_the_encoding_lacks_is_escaped(encoding, shown, tmp_path):
    text = ascii("μ ≤ 3° \udce9")
    done = run(f"print({text}); return {text}", tmp_path, PYTHONIOENCODING=encoding)
    assert done.stdout.decode(encoding) == done.stderr.decode(encoding) == shown + "\n"


@pytest.mark.parametrize("length", [1, 10**6])
def test_a_full_disk_gives_one_message_and_a_closed_pipe_none(length, tmp_path):
    work = f"print('x' * {length}); files.write_atomically(pathlib.Path('report'), b'whole')"
    with open("/dev/full", "w") as full:
        done = run(work, tmp_path, stdout=full)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1
    assert done.stderr.startswith(b"error: the standard output could not be written: No space")
    (tmp_path / "report").unlink()
    reader, writer = os.pipe()
    os.close(reader)
    done = run(work, tmp_path, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"") and (tmp_path / "report").exists()


def test_a_file_name_that_is_not_utf_8_is_shown_with_its_bytes(command):
    name = os.fsdecode(b"caf\xe9")
    sys.stdout.reconfigure(errors="replace")
    sys.stderr.reconfigure(errors="replace")
    pd.DataFrame(cornering().columns()).to_csv(f"{name}.csv", index=False)
    assert command("inspect", f"{name}.csv", "--plot", "run.svg").status == 0
    fit = "fit", f"{name}.csv", "--starts", 4
    done = command(*fit, "-o", f"{name}.tir", "--report", "report.html", "--json")
    assert "caf%E9.csv" in json.dumps(json.loads(done.out), ensure_ascii=False).encode().decode()
    assert command("export", f"{name}.tir", "-o", "tire.mat").status == 0
    assert mfjax.load("tire.mat").info["source"].endswith("caf%E9.csv")
    assert command("plot", f"{name}.tir", "tire.mat", "-o", "curves.svg").status == 0
    assert command(*fit, "--each", "-o", "tires").status == 0
    for written in ("run.svg", "report.html", "curves.svg", "tires/summary.csv"):
        assert "caf%E9." in Path(written).read_text("utf-8"), written
