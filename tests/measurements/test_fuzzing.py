"""Whatever the bytes, a reader gives a result or an `InputError`."""

import contextlib
import os
import random

import pytest

import mfjax
from tests.measurements import test_sweeps, test_tables, test_tydex, writers
from tests.models.references import SYNTHETIC

ROUNDS = int(os.environ.get("MFJAX_FUZZ_ROUNDS", 150))
SCRAPS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"!$%'(),-.0;=[]|\xb0\xff"),
    *b"1e999 1e-320 1e29 nan inf -0 ** **END fz time sweep slip SR [kN] 1,234 12:30 True".split(),
    b"9" * 400,
    "α²−\u2028\x85٣".encode(),
]


def mutated(content, choose):
    for _ in range(choose.choice([1, 1, 2, 5])):
        at = choose.randrange(min(len(content), choose.choice([60, 600, 10**9])) + 1)
        end = at + choose.choice([0, 0, 1, 4, 40, len(content)])
        start = choose.randrange(len(content) + 1)
        insert = choose.choice(
            [b"", choose.choice(SCRAPS), choose.choice(SCRAPS), content[start : start + 50]]
        )
        content = content[:at] + insert + content[end:]
    return content


def samples(folder):
    few = {name: x[::29] for name, x in writers.iso_test().items()}
    return {
        "short.csv": test_tables.CLEAN.encode(),
        "german.csv": test_tables.GERMAN.encode(),
        "spaces.txt": writers.frame(few).to_string(index=False).encode(),
        "raw.csv": test_sweeps.raw_run(4500, 0)[::15].round(3).to_csv(index=False).encode(),
        "run.dat": writers.ttc_dat(folder / "sample", few).read_bytes(),
        "run.tdx": test_tydex.FILE.encode(),
        "tire.tir": (SYNTHETIC / "units_61.tir").read_bytes(),
    }


@pytest.mark.parametrize("number", range(7))
def test_only_input_errors_escape(tmp_path, number):
    name, content = list(samples(tmp_path).items())[number]
    path, choose, read = tmp_path / name, random.Random(number), 0
    for _ in range(ROUNDS):
        path.write_bytes(mutated(content, choose))
        with contextlib.suppress(mfjax.InputError):
            (mfjax.load if name.endswith(".tir") else mfjax.read)(path)
            read += 1
    assert 0 < read < ROUNDS
