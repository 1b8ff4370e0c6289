"""An FMU's equations in terms of a batch's own rows."""

from collections.abc import Mapping, Sequence

from pycosim.equations import translate
from pycosim.equations.dependence import inputs_of_start
from pycosim.equations.graph import Node, constant, floor, hoist, select, substitute, symbols, unique_symbol
from pycosim.equations.translation import Relation
from pycosim.fmi.archive import Fmu
from pycosim.solver.blocks import BlockEquations


def as_rows(fmu: Fmu, raw: Mapping[str, Node]) -> tuple[list[Node], dict[Node, Node]]:
    """A symbol for a row with each of these variables as we have it, and what each raw symbol is in those."""
    rows, meanings = [unique_symbol(name) for name in raw], {}
    for (name, node), row in zip(raw.items(), rows, strict=True):
        value = (row - fmu.storages[name].offset) * (1 / fmu.storages[name].scale)
        meanings[node] = value if fmu.variables[name].kind == "Real" else floor(value + 0.5)
    return rows, meanings


class Expressions:
    """What a batch needs of the equations, less all that affects none of it.

    The lists of symbols are `time`, `states`, `inputs`, `written`, `constants` and `held`. `initial` names the
    variables that stay as they are after initialisation, and `prepared` gives the constants in terms of `initial_rows`
    and `settings`.

    If `blocks` has the equations of all blocks, they become part of these. Their states then follow the model's, their
    settings are `settings`, and nothing is `written`.
    """

    def __init__(
        self,
        fmu: Fmu,
        inputs: Sequence[str],
        written: Sequence[str],
        outputs: Sequence[str],
        reads: Sequence[str],
        blocks: Sequence[BlockEquations] = (),
    ) -> None:
        equations = translate(fmu)
        self.time, self.states, self.asserts = equations.time, equations.states, equations.asserts
        failed = constant(0)
        for number, check in reversed(list(enumerate(self.asserts, start=1))):
            failed = select(check.violated, number, failed)
        groups = [
            equations.derivatives,
            [equations.value(name) for name in outputs],
            [equations.value(name) for name in reads],
            [failed, *(value for check in self.asserts for value in check.values)],
        ]
        used, relations = set(symbols([node for nodes in groups for node in nodes])), list[Relation]()
        for relation in reversed(equations.relations):
            if relation.held in used:
                relations.insert(0, relation)
                used.update(symbols([relation.indicator]))
        # The others change no equation, but steps should end on them.
        unused = [relation for relation in equations.relations if relation.held not in used]
        lost = {relation.held for relation in unused}
        kinks = [relation.indicator for relation in unused if lost.isdisjoint(symbols([relation.indicator]))]
        used.update(symbols(kinks))
        groups += [[relation.indicator for relation in relations], kinks]
        self.held = [relation.held for relation in relations]

        fed = {*inputs, *written}
        steady = {name: node for name, node in equations.inputs.items() if name not in fed} | dict(equations.parameters)
        self.initial = [name for name, node in steady.items() if node in used]
        # The columns of the inputs that the initialisation's results depend on.
        bearing = inputs_of_start(fmu, self.initial)
        bearing |= {name for name in inputs if fmu.variables[name].variability == "fixed"}  # A tuned parameter.
        self.start_inputs = [column for column, name in enumerate(inputs) if name in bearing]
        self.initial_rows, fixed = as_rows(fmu, {name: steady[name] for name in self.initial})
        self.inputs, given = as_rows(fmu, {name: equations.inputs[name] for name in inputs})
        # A block that writes an input sits in front of its column.
        self.written, overriding = as_rows(fmu, {name: equations.inputs[name] for name in written})
        nodes = substitute([node for nodes in groups for node in nodes], given | overriding)
        self.settings: list[Node] = []
        if blocks:
            forces, slopes = self._join(blocks, substitute(groups[2], given))
            nodes = substitute(nodes, dict(zip(self.written, forces, strict=True)))
            nodes[len(groups[0]) : len(groups[0])] = slopes
            groups[0], self.written = [*groups[0], *slopes], []
            fixed |= {setting: setting for setting in self.settings}
        nodes, hoisted = hoist(nodes, fixed.__contains__)
        self.constants = [node for node in symbols(nodes) if node in hoisted or node in fixed]
        self.prepared = substitute([hoisted.get(node, node) for node in self.constants], fixed)
        remaining = iter(nodes)
        self.derivatives, self.outputs, self.reads, self.checks, self.indicators, self.kinks = (
            [next(remaining) for _ in group] for group in groups
        )

    def _join(self, blocks: Sequence[BlockEquations], signals: Sequence[Node]) -> tuple[list[Node], list[Node]]:
        """Give each block states and settings of its own. Returns what they write, and their states' derivatives."""
        unread, writes, slopes = iter(signals), [], []
        for block in blocks:
            own = {node: unique_symbol(str(node)) for node in (*block.states, *block.settings)}
            results = substitute(block.results, own | {signal: next(unread) for signal in block.signals})
            self.states += tuple(own[state] for state in block.states)
            self.settings += [own[setting] for setting in block.settings]
            count = len(results) - len(block.states)
            writes += results[:count]
            slopes += results[count:]
        return writes, slopes

    @property
    def arguments(self) -> list[Sequence[Node]]:
        return [[self.time], self.states, self.inputs, self.written, self.constants, self.held]
