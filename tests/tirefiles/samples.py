"""Invented .tir texts."""

from tests.models.references import tir_path

SMALL = """\
[MODEL]
FITTYP = 61
[VERTICAL]
FNOMIN = 4000
[LATERAL_COEFFICIENTS]
PCY1 = 1.3
PDY1 = 1.1
PKY1 = -20
PKY2 = 2
"""
FULL = tir_path("allterms_61").read_text()
