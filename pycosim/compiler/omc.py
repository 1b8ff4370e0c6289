"""Run OpenModelica's compiler on a script. Its server mode has no authentication, and refuses root."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pycosim.compiler.model import Model
from pycosim.compiler.standard_library import RESOURCE_LOADER, part_of
from pycosim.compiler.syntax import quoted
from pycosim.compiler.toolchain import environment, find_omc
from pycosim.errors import InputError, SimulationError

_BREAK = "--- pycosim ---"
_LOCATION = re.compile(r"\[(.+?):(\d+):(\d+)-\d+:\d+:\w+\]")


def run(model: Model, calls: Sequence[str], folder: Path) -> list[Any]:
    """Load a model's files, make the calls in a folder, and give their replies. Any Modelica error raises."""
    from OMPython.OMTypedParser import om_parser_typed

    standard = model.standard_files
    loads = [f"loadFile({quoted(file.as_posix())}, uses=false)" for file in standard]
    if any(part_of(file) == "ModelicaServices" for file in standard):
        loads.append(f"loadString({quoted(RESOURCE_LOADER)})")
    loads += [f"loadFile({quoted(file.as_posix())})" for file in model.files]
    mark = f'print("{_BREAK}\\n");'
    report = f";\n{mark}\nprint(getErrorString());\n{mark}\n"
    # Asked for a class that it lacks, omc would search the internet.
    guard = f"if not existClass({model.name}) then exit(0); end if;\n"
    script = report.join([*loads, ""]) + guard + report.join([*calls, ""])
    (folder / "script.mos").write_text(script, encoding="utf-8")
    done = subprocess.run(
        [find_omc(), "--locale=C", "script.mos"],
        cwd=folder,
        env=environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    *parts, _ = done.stdout.split(_BREAK)
    for messages in parts[1::2]:
        _raise_errors(model, messages)
    if len(parts) == 2 * len(loads) and done.returncode == 0:
        raise InputError(f"There is no class {model.name}. Check its full name, and give its file with --source.")
    if len(parts) < 2 * (len(loads) + len(calls)):
        raise SimulationError(f"OpenModelica stopped on {model.name}:\n{(done.stdout + done.stderr).strip()[-3000:]}")
    return [om_parser_typed(reply.strip()) if reply.strip() else None for reply in parts[2 * len(loads) :: 2]]


def _raise_errors(model: Model, messages: str) -> None:
    # omc reports its failed download of a package index as an error, even when it needs no package.
    entries = re.split(r"\n(?=\[(?! *\d+%)|Error:|Warning:|Notification:)", messages.strip())
    errors = [entry for entry in entries if "Error:" in entry and not re.search("package index|Curl error", entry)]
    if not errors:
        return
    text = _LOCATION.sub(r"\1:\2:\3:", "\n".join(errors))
    if "Build log:" in text:
        lines = text.splitlines()[1:]
        text = "\n".join([line for line in lines if re.search(r"\berror\b|undefined", line)][:10] or lines[-10:])
    raise InputError(f"{model.name} does not compile:\n{text}")
