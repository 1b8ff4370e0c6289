"""A law as an ONNX model of operations that embedded tool chains know."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from pycosim.exporters.law import Law
from pycosim.exporters.reference import LIMIT, Trajectory

# Old enough for the importers of Simulink and of microcontroller vendors.
_OPSET, _IR_VERSION = 13, 7
_SPECIAL: dict[str, tuple[str, dict[str, Any]]] = {
    "linear": ("Gemm", {"transB": 1}),
    "take": ("Gather", {"axis": 1}),
    "join": ("Concat", {"axis": 1}),
}

log = logging.getLogger(__name__)


def write(law: Law, trajectory: Trajectory, name: str, file: Path) -> float:
    """Write the model in single precision, which every importer takes, unless that is too coarse. Give its error."""
    file.write_bytes(_model(law, name, np.float32).SerializeToString())
    if (error := _replay(law, trajectory, file, np.float32)) <= LIMIT:
        return error
    log.warning("Single precision would be off by %.0e, so the model's tensors are doubles.", error)
    file.write_bytes(_model(law, name, np.float64).SerializeToString())
    return _replay(law, trajectory, file, np.float64)


def _replay(law: Law, trajectory: Trajectory, file: Path, real: type) -> float:
    onnx.checker.check_model(onnx.load_model_from_string(file.read_bytes()), full_check=True)
    model = ReferenceEvaluator(file.read_bytes())

    def run(inputs: np.ndarray, state: np.ndarray) -> Any:
        tensors: dict[str, np.ndarray] = {"inputs": inputs.astype(real), "state": state.astype(real)}
        return model.run(None, {key: tensors[key] for key in model.input_names})

    if not law.states:
        return trajectory.error(run(trajectory.inputs, trajectory.states)[0])
    if not law.period:
        # The model holds no solver, so the derivatives are compared at the trajectory's own states.
        outputs, rates, first = run(trajectory.inputs, trajectory.states)
        sizes = np.maximum(np.abs(trajectory.rates).max(axis=0), law.nominals)
        errors = np.vstack([(rates - trajectory.rates) / sizes, (first[0] - trajectory.states[0]) / law.nominals])
        return max(trajectory.error(outputs), float(np.nan_to_num(np.abs(errors), nan=np.inf).max()))
    state, rows = trajectory.states[:1], []
    for row in trajectory.inputs:
        outputs, state = run(row[None], state)
        rows.append(outputs[0])
    return trajectory.error(np.array(rows))


def _model(law: Law, name: str, real: type) -> onnx.ModelProto:
    graph, count = law.graph, len(law.outputs)
    sources, results = {"inputs": len(law.inputs)}, {"outputs": range(count)}
    if law.states:
        sources["state"] = law.states
        for k, key in enumerate(["next_state"] if law.period else ["rates", "first_state"]):
            results[key] = range(count + k * law.states, count + (k + 1) * law.states)

    tables: dict[str, np.ndarray] = {key: array.astype(real) for key, array in graph.weights.items()}
    tables |= {f"{key}_columns": np.array(columns, np.int64) for key, columns in results.items()}
    steps, batched = [["input", "join", *sources]], {"input"}
    for result, operation, *arguments in graph.nodes:
        if operation == "take":
            tables[arguments[1]] = graph.weights[arguments[1]].astype(np.int64)
        # A constant has no batch dimension, and only elementwise operations would give it one.
        rows = arguments if operation == "join" else arguments[:1] if operation in _SPECIAL else []
        for k, key in enumerate(rows):
            if key not in batched:
                tables[f"{result}_{k}_zeros"] = np.zeros((1, len(law.inputs)), real)
                steps.append([f"{result}_{k}_batch", "linear", "inputs", f"{result}_{k}_zeros"])
                steps.append([f"{result}_{k}", "add", f"{result}_{k}_batch", key])
                arguments[k] = f"{result}_{k}"
        if rows or batched.intersection(arguments):
            batched.add(result)
        steps.append([result, operation, *arguments])
    steps += [[key, "take", graph.nodes[-1][0], f"{key}_columns"] for key in results]

    nodes = []
    for result, operation, *arguments in steps:
        kind, attributes = _SPECIAL.get(operation, (operation.capitalize(), {}))
        nodes.append(helper.make_node(kind, arguments, [result], result, **attributes))

    def tensor(key: str, width: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(np.dtype(real)), ["batch", width])

    body = helper.make_graph(
        nodes,
        name,
        [tensor(key, width) for key, width in sources.items()],
        [tensor(key, len(columns)) for key, columns in results.items()],
        [numpy_helper.from_array(array, key) for key, array in tables.items()],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(body, producer_name="pycosim", opset_imports=opsets, ir_version=_IR_VERSION)
    model.doc_string = law.description
    notes = {"period": str(law.period or ""), "unmeasured": ",".join(law.unmeasured)}
    for kind, ports in (("input", law.inputs), ("output", law.outputs)):
        notes[f"{kind}s"] = ",".join(port.name for port in ports)
        notes[f"{kind}_units"] = ",".join(port.unit for port in ports)
    helper.set_model_props(model, notes)
    return model
