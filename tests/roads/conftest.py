from pathlib import Path

import pytest


@pytest.fixture
def write_crg():
    """Three long sections, from 1 m on the right to 1 m on the left."""

    def write(rows, step=1.0):
        header = [
            *("$CT", "A test surface", "$", "$ROAD_CRG", f"REFERENCE_LINE_INCREMENT = {step}"),
            *("LONG_SECTION_V_RIGHT = -1", "LONG_SECTION_V_LEFT = 1", "LONG_SECTION_V_INCREMENT = 1", "$"),
            *("$KD_Definition", "#:LRFI", *(f"D:long section {k},m" for k in (1, 2, 3)), "$", "$" * 72),
        ]
        Path("a.crg").write_text("\n".join([*header, *("".join(f"{z:10.3e}" for z in row) for row in rows), ""]))
        return "a.crg"

    return write
