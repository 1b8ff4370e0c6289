"""pycosim build"""

from collections.abc import Sequence
from pathlib import Path

from pycosim.compiler import LIBRARY, Model
from pycosim.compiler.origin import deliver
from pycosim.errors import InputError
from pycosim.errors.arguments import checked
from pycosim.storage.formats import PathLike
from pycosim.tables.results import Result


class Built(Result, list[Path]):
    """A list of the FMUs' paths."""

    def _data(self) -> dict[str, list[object]]:
        return {"fmu": [path.as_posix() for path in self], "bytes": [path.stat().st_size for path in self]}

    def _headline(self) -> str:
        return ", ".join(path.as_posix() for path in self)


@checked
def build(
    name: str | None = None,
    sources: Sequence[PathLike] = (),
    out: PathLike | None = None,
    platform: str | None = None,
    overwrite: bool = False,
) -> Built:
    """Compile a Modelica class to an FMU or, with no name, every class in Suspension.FMUs.

    An FMU in the default folder, `fmus/`, follows its sources: after an edit, the next command that opens it rebuilds
    it. One written to `out` stays as it is. The platform `win64` adds a Windows binary. A file that `build` did not
    write is replaced only with `overwrite`.
    """
    if out is not None and name is None:
        raise InputError("--out takes the FMU of one class. Name it, as in Suspension.FMUs.QuarterCar.")
    if out is not None and Path(out).suffix.lower() != ".fmu":
        raise InputError(f"--out is '{out}', but must be a file whose name ends in .fmu.")
    built = Built()
    for model in (Model.of(each, sources) for each in (_shipped(sources) if name is None else [name])):
        target = Path(out or f"fmus/{model.short_name}.fmu")
        built.append(deliver(model, target, out is None, overwrite, platform))
    return built


def _shipped(sources: Sequence[PathLike]) -> list[str]:
    order = Model.of(LIBRARY.name, sources).files[0].parent / "FMUs" / "package.order"
    return [f"{LIBRARY.name}.FMUs.{name}" for name in order.read_text("utf-8").split()]
