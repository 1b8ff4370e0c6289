"""A law as C99 with no allocation, no I/O and no dependency but libm. Modelica, FMU and SSP exports embed this."""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pycosim.compiler.toolchain import c_compiler
from pycosim.errors import SimulationError
from pycosim.exporters.law import Law
from pycosim.exporters.reference import LIMIT, Trajectory
from pycosim.exporters.rendering import render
from pycosim.tables.writer import write_csv

#: Takes the place of `LIMIT` for code in single precision.
SINGLE_LIMIT = 1e-4
_DOUBLES = re.compile(
    r'(?P<text>/\*.*?\*/|"[^"]*")|\b(?:(?P<number>\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+)|double|HUGE_VAL|'
    r"(?:tanh|exp|log|sqrt|fabs|fmax|ceil)(?=\())(?!\w)",
    re.DOTALL,
)

# fmin and fmax would turn a NaN into a limit, and so a fault into full force.
_EXPRESSIONS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "min": "isnan({0}) || {0} < {1} ? {0} : {1}",
    "max": "isnan({0}) || {0} > {1} ? {0} : {1}",
    "relu": "{0} < 0.0 ? 0.0 : {0}",
    "sigmoid": "1.0 / (1.0 + exp(-{0}))",
    "abs": "fabs({0})",
    "sign": "{0} > 0.0 ? 1.0 : {0} < 0.0 ? -1.0 : {0}",
    **{name: name + "({0})" for name in ("tanh", "exp", "log", "sqrt")},
}


def header(law: Law, name: str, step: float) -> str:
    return render("law.h", law=law, name=name, longest_step=step)


def body(law: Law, name: str) -> str:
    """The definitions, which need the header before them."""
    graph = law.graph
    widths = graph.widths(len(law.inputs) + law.states)
    # Names at file scope carry the prefix, so that several laws can share one file.
    names = {key: f"{name}_{key}" for key in graph.weights}
    steps = [
        line
        for result, operation, *arguments in graph.nodes
        for line in _statements(
            result, operation, [(names.get(key, key), widths.get(key, 0)) for key in arguments], widths
        )
    ]
    columns = {arguments[1] for _, operation, *arguments in graph.nodes if operation == "take"}
    tables = {names[key]: array.astype(int if key in columns else float) for key, array in graph.weights.items()}
    values = {result: widths[result] for result, *_ in graph.nodes[:-1]}
    rests = np.array([port.rest for port in law.outputs], float)
    parts = {"tables": tables, "locals": values, "steps": steps, "result": graph.nodes[-1][0], "rests": rests}
    return render("law.c", law=law, name=name, **parts)


def write(law: Law, trajectory: Trajectory, name: str, folder: Path, single: bool = False) -> float:
    """Write the code, its test program and the test vectors. Give the error that the program finds."""
    test = render("test.c", law=law, name=name, trajectory=trajectory, limit=SINGLE_LIMIT if single else LIMIT)
    folder.mkdir(exist_ok=True)
    texts = {
        ".h": header(law, name, trajectory.step),
        ".c": f'#include "{name}.h"\n\n{body(law, name)}',
        "_test.c": test,
    }
    for ending, text in texts.items():
        (folder / f"{name}{ending}").write_text(_in_single_precision(text) if single else text, "ascii")
    names = [port.name for port in (*law.inputs, *law.outputs)]
    columns = np.hstack([trajectory.inputs, trajectory.outputs]).T
    write_csv(folder / "vectors.csv", {"time": trajectory.times, **dict(zip(names, columns, strict=True))})
    return _run_test(folder / f"{name}.c", folder / f"{name}_test.c")


def _in_single_precision(code: str) -> str:
    """With no double left, not even a literal, which a processor with a single-precision unit would emulate."""

    def narrowed(match: re.Match[str]) -> str:
        if match["number"]:
            with np.errstate(over="ignore"):
                number = np.float32(match["number"])
            return f"{number!s}f" if np.isfinite(number) else "HUGE_VALF"
        return match["text"] or {"double": "float", "HUGE_VAL": "HUGE_VALF"}.get(match[0], f"{match[0]}f")

    return _DOUBLES.sub(narrowed, code)


def _statements(
    result: str, operation: str, arguments: Sequence[tuple[str, int]], widths: Mapping[str, int]
) -> Iterator[str]:
    """Each argument is the name of an array, and its length."""
    loop, (first, size) = f"for (int i = 0; i < {widths[result]}; i++)", arguments[0]
    if operation == "linear":
        yield f"{loop} {{"
        yield f"    double sum = {arguments[2][0] + '[i]' if len(arguments) > 2 else '0.0'};"
        yield f"    for (int k = 0; k < {size}; k++) sum += {arguments[1][0]}[i][k] * {first}[k];"
        yield f"    {result}[i] = sum;"
        yield "}"
    elif operation == "take":
        yield f"{loop} {result}[i] = {first}[{arguments[1][0]}[i]];"
    elif operation == "join":
        starts = itertools.accumulate((width for _, width in arguments), initial=0)
        for (part, width), start in zip(arguments, starts, strict=False):
            yield f"for (int i = 0; i < {width}; i++) {result}[{start} + i] = {part}[i];"
    else:
        items = [f"{part}[{'i' if width > 1 else 0}]" for part, width in arguments]
        yield f"{loop} {result}[i] = {_EXPRESSIONS[operation].format(*items)};"


def _run_test(*sources: Path) -> float:
    with tempfile.TemporaryDirectory(prefix="pycosim-") as folder:
        program = Path(folder, "test.exe")
        command = [c_compiler(), "-std=c99", "-O1", "-o", program, *sources, "-lm"]
        built = subprocess.run(command, capture_output=True, text=True, errors="replace")  # type: ignore[arg-type]
        if built.returncode:
            raise SimulationError(f"The exported C does not compile:\n{built.stderr.strip()[-2000:]}")
        printed = subprocess.run([program], capture_output=True, text=True).stdout.split()
    return float(printed[-1]) if printed else np.inf
