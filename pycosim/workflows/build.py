"""pycosim build"""

from collections.abc import Sequence
from pathlib import Path

from pycosim.compiler import LIBRARY, Model, publish
from pycosim.errors import InputError
from pycosim.storage.formats import PathLike


def build(
    name: str | None = None, sources: Sequence[PathLike] = (), out: PathLike | None = None, platform: str | None = None
) -> list[Path]:
    """Compile a Modelica class to an FMU or, with no name, every class in Suspension.FMUs.

    An FMU in the default folder, `fmus/`, follows its sources: after an edit, the next command that opens it rebuilds
    it. One written to `out` stays as it is. The platform `win64` adds a Windows binary.
    """
    if name is None:
        if out is not None:
            raise InputError("--out takes the FMU of one class. Name it, as in Suspension.FMUs.QuarterCar.")
        names = (Model.of(LIBRARY.name, sources).files[0].parent / "FMUs" / "package.order").read_text("utf-8").split()
        return [path for name in names for path in build(f"{LIBRARY.name}.FMUs.{name}", sources, platform=platform)]
    model = Model.of(name, sources)
    if out is not None and Path(out).suffix.lower() != ".fmu":
        raise InputError(f"--out is '{out}', but must be a file whose name ends in .fmu.")
    return [publish(model, out or Path("fmus", f"{model.short_name}.fmu"), follow=out is None, platform=platform)]
