"""What depends on what among an FMU's listed equations, judged by names alone. In doubt, it does depend."""

import re
from collections.abc import Iterable, Sequence

from pycosim.equations.listing import Equation, Listing, slot_of
from pycosim.equations.syntax import Tree, Untranslatable, parse_expression
from pycosim.equations.translation import MISREADINGS, statements_of
from pycosim.fmi.archive import Fmu


def parsed(equation: Equation) -> Tree:
    """Any equation's expressions, in a tree of the kind `unknown` if they cannot be read."""
    try:
        if equation["tag"] == "residual":
            return parse_expression(equation["equation"][0])
        if equation["tag"] in ("system", "tornsystem"):
            matrices = [matrix for matrix in equation["equation"] if isinstance(matrix, dict)]
            texts = [text for matrix in matrices for text in (*matrix["b"], *(entry["exp"] for entry in matrix["A"]))]
            return Tree("block", "", tuple(map(parse_expression, texts)))
        return statements_of(equation)
    except (Untranslatable, *MISREADINGS):
        return Tree("unknown")


def _stem(name: str) -> str:
    """The same for all elements of an array, and for both spellings of a name and of a derivative."""
    return re.sub(r"\[[^]]*\]|\)", "", name).replace("$", "_D_").replace("der(", "_D_DER.")


def _stems(tree: Tree) -> set[str]:
    found = {_stem(name.path) for name in tree.walk() if name.kind == "name"}
    for call in tree.walk():
        if (call.kind, call.text) == ("call", "der"):
            found.update(f"_D_DER.{stem}" for stem in _stems(call.children[0]))
    return found


def _with_owners(stem: str) -> list[str]:
    """The name of a record stands for all of its fields."""
    return [stem[: dot.start()] for dot in re.finditer(r"\.|$", stem)]


def needed(equations: Sequence[tuple[Equation, Tree]], wanted: Iterable[str]) -> list[tuple[Equation, Tree]]:
    """All but the assignments that neither the wanted variables nor any other kind of equation depend on."""
    if any(tree.kind == "unknown" for _, tree in equations):
        return list(equations)
    # A whole record's assignment is under its own name only, and a field's under its owners' too.
    by_name: dict[str, list[Tree]] = {}
    by_owner: dict[str, list[Tree]] = {}
    kept = {tree for equation, tree in equations if equation["tag"] != "assign"}
    for equation, tree in equations:
        for stem in [_stem(equation["defines"][0])] if tree not in kept else []:
            by_name.setdefault(stem, []).append(tree)
            for owner in _with_owners(stem):
                by_owner.setdefault(owner, []).append(tree)
    pending = [*map(_stem, wanted), *(stem for tree in kept for stem in _stems(tree))]
    while pending:
        stem = pending.pop()
        sources = [*by_owner.pop(stem, []), *(tree for owner in _with_owners(stem) for tree in by_name.pop(owner, []))]
        for tree in set(sources) - kept:
            kept.add(tree)
            pending += _stems(tree.children[0].children[1])
    return [(equation, tree) for equation, tree in equations if tree in kept]


def inputs_of_start(fmu: Fmu, fixed: Iterable[str]) -> set[str]:
    """The inputs that may bear on the first states, on these fixed variables, or on an assert of the initialisation."""
    listing = Listing(fmu)
    listed = listing.equations
    initial = [equation for equation in listed if "initial" in equation.get("section", "")]
    initial = [listed[equation["equation"][0]] if equation["tag"] == "alias" else equation for equation in initial]
    systems = {equation["eqIndex"] for equation in initial}
    initial += [equation for equation in listed if equation.get("parent") in systems]
    slots = {slot_of(fmu.variables[name]) for name in fixed} | {listing.slots[name] for name in fmu.states}
    wanted = [name for name, slot in listing.slots.items() if slot in slots]
    trees = [tree for _, tree in needed([(e, parsed(e)) for e in initial if e["tag"] != "jacobian"], wanted)]
    if any(tree.kind == "unknown" for tree in trees):
        return set(fmu.names("input"))
    used = set().union(*map(_stems, trees))
    read = {slot for name, slot in listing.slots.items() if not used.isdisjoint(_with_owners(_stem(name)))}
    return {name for name in fmu.names("input") if slot_of(fmu.variables[name]) in read}
