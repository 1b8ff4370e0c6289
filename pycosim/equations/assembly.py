"""Write a graph as a module in LLVM's assembly language."""

from collections.abc import Sequence

from pycosim.equations.graph import Node, ordered
from pycosim.equations.instructions import FunctionBody
from pycosim.equations.layer_loops import define_layer
from pycosim.equations.lowering import lowered

Group = Sequence[Node | None]


def module(arguments: Sequence[Group], results: Sequence[Group]) -> str:
    """Its function `f` takes a stride, and then a pointer for each group."""
    body, layers = FunctionBody({}), set()
    places = {node: (g, k) for g, rows in enumerate(arguments) for k, node in enumerate(rows) if node is not None}
    rows = [(g, k, node) for g, group in enumerate(results, len(arguments)) for k, node in enumerate(group)]
    stores = {(g, k): node for g, k, node in rows if node is not None}

    def row(group: int, number: int) -> str:
        return body.item(f"%group{group}", body.emit(f"mul i64 %stride, {number}"), "i8")

    def value_of(node: Node) -> str:
        if node.op == "symbol":
            if node not in places:
                raise ValueError(f"The results depend on {node}, which is not among the arguments.")
            return body.load(row(*places[node]))
        if node.op == "row":
            return body.load(body.item(body.values[node.args[0]], node.value))
        if node.op != "dense":
            return body.operation(node)
        if node.value not in layers:
            layers.add(node.value)
            define_layer(node.value, body.definitions)
        return _call_layer(body, node)

    for place, result in zip(stores, lowered(list(stores.values())), strict=True):
        for node in ordered([result], known=body.values):
            body.values[node] = value_of(node)
        body.store(body.number(result), row(*place))
    pointers = "".join(f", ptr noalias %group{g}" for g in range(len(arguments) + len(results)))
    body.define(f"i32 @f(i64 %stride{pointers})", "i32 0")
    return "\n".join(body.definitions)


def _call_layer(body: FunctionBody, node: Node) -> str:
    """Gives the memory that holds its rows. The rows of the layer before are read where they are."""
    first = node.args[0]
    if all(arg.op == "row" and arg.args == first.args and arg.value == k for k, arg in enumerate(node.args)):
        inputs = body.values[first.args[0]]
    else:
        inputs = body.allocate(len(node.args))
        for k, arg in enumerate(node.args):
            body.store(body.number(arg), body.item(inputs, k))
    outputs = body.allocate(len(node.value.bias) + 7)
    body.do(f"call void @layer.{node.value}(ptr {inputs}, ptr {outputs})")
    return outputs
