"""A block that is another FMU. It makes a system of its host."""

from collections.abc import Mapping, Sequence
from typing import Any

from pycosim.errors import check_known
from pycosim.errors.arguments import checked
from pycosim.fmi.archive import Fmu
from pycosim.fmi.composition import around
from pycosim.solver.blocks import Block
from pycosim.storage.formats import PathLike
from pycosim.systems.assembly import joined
from pycosim.tables.units import Quantity


@checked
class FmuBlock:
    """An FMU that is wired to a host FMU, with which it runs as one system under the host's names.

    `inputs` maps each of its inputs to the host variable that feeds it. `outputs` maps each of its outputs to the host
    input that it feeds. A minus before the host's name turns the sign, and declared units are converted.
    """

    def __init__(
        self,
        fmu: Fmu | PathLike,
        inputs: Mapping[str, str],
        outputs: Mapping[str, str],
        parameters: Mapping[str, Any] = {},
        communication_step: Quantity | None = None,
    ) -> None:
        opened, self.parameters = (fmu if isinstance(fmu, Fmu) else Fmu.open(fmu)).with_values(parameters)
        self.fmu, self.inputs, self.outputs = opened.adapted(step=communication_step), dict(inputs), dict(outputs)
        for name in self.fmu.elements(inputs):
            check_known(f"input of {self.fmu.name},", name, self.fmu.names("input"))
        for name in self.fmu.elements(outputs):
            check_known(f"variable of {self.fmu.name},", name, self.fmu.variables)


def with_fmu_blocks(host: Fmu, blocks: Sequence[Block | FmuBlock]) -> tuple[Fmu, list[Block]]:
    """The system of a host and the FMUs among these blocks, and the other blocks."""
    others = [block for block in blocks if not isinstance(block, FmuBlock)]
    if not (fmus := [(b.fmu, b.inputs, b.outputs, b.parameters) for b in blocks if isinstance(b, FmuBlock)]):
        return host, others
    return joined(host.name, *around(host, fmus), host.experiment).adapted(step=host.chosen_step), others
