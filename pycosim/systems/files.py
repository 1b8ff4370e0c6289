"""A TOML file that stands for an FMU: a system, or the settings of one FMU with any blocks around it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pycosim.errors import InputError
from pycosim.storage.formats import existing_file, parse_toml
from pycosim.systems.assembly import assembled
from pycosim.systems.description import FORMAT, SECTIONS, System, checked_entries, located
from pycosim.systems.fmu_block import FmuBlock, with_fmu_blocks
from pycosim.systems.settings import Conventions, Opened

_ENTRIES = {"fmu": str, "signals": dict, "parameters": dict, "communication_step": object, "blocks": list}
_BLOCK_ENTRIES = {"fmu": str, "inputs": dict, "outputs": dict, "parameters": dict, "communication_step": object}


def open_toml(path: Path, conventions: Conventions) -> Opened:
    """Gives the FMU, and the values to set on it."""
    content = parse_toml(existing_file(path), FORMAT, SECTIONS | _ENTRIES)
    if content.keys() & {"components", "connections"}:
        if "fmu" in content:
            raise InputError(f"'{path}' has both an fmu and components. Make that FMU one of the components.")
        return assembled(System.from_toml(path, content), conventions)

    def opened(entry: Mapping[str, Any]) -> Opened:
        fmu, preset = conventions.open_model(located(path, entry["fmu"]))
        fmu, values = conventions.applied(fmu, entry.get("signals", {}), entry.get("parameters", {}))
        return fmu.adapted(step=entry.get("communication_step")), preset | values

    host, values = opened(checked_entries(path, content, _ENTRIES, "fmu"))
    blocks = []
    for entry in (
        checked_entries(path, block, _BLOCK_ENTRIES, "fmu", "a block") for block in content.get("blocks", ())
    ):
        fmu, parameters = opened(entry)
        blocks.append(FmuBlock(fmu, entry.get("inputs", {}), entry.get("outputs", {}), parameters))
    return with_fmu_blocks(host, blocks)[0], values
