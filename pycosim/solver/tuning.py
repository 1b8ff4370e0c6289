"""Parameters that change in mid-run. Each becomes a discrete input, which is set only when the standard allows."""

import json
import re
from collections.abc import Iterable

from pycosim.equations.listing import Listing, declared_name
from pycosim.equations.syntax import Untranslatable
from pycosim.errors import InputError
from pycosim.fmi import openmodelica
from pycosim.fmi.archive import Fmu


def tuned(fmu: Fmu, names: Iterable[str]) -> Fmu:
    """The FMU with those of these names that are parameters as inputs. Refuses any that must not change."""
    parameters = [name for name in fmu.elements(names) if name in fmu.names("parameter")]
    for name in parameters:
        if reason := _why_fixed(*fmu.origin(name)):
            raise InputError(
                f"The parameter {name} of {fmu.name} cannot change during a run, because {reason}. Give it one value, "
                "or make it an input of the model."
            )
    # An array is only ever set whole.
    arrays = {name.rpartition("[")[0] for name in parameters if len(fmu.storages[name].starts) > 1}
    return fmu.adapted(tuned=list(dict.fromkeys([*parameters, *fmu.elements(sorted(arrays))])))


def _why_fixed(fmu: Fmu, name: str) -> str | None:
    """OpenModelica declares every parameter fixed. It does take a new value, but works nothing out from it again."""
    if not openmodelica.is_maker(fmu.description):
        return None if fmu.variables[name].variability == "tunable" else "the FMU does not declare it tunable"
    try:
        listing = Listing(fmu)
    except Untranslatable:
        listing = None
    if not (listing and listing.equations):
        return "the FMU does not list its equations, so OpenModelica may have calculated other parameters from it"
    variable = fmu.variables[name]
    spellings = [other for other, slot in listing.slots.items() if slot[1] == variable.reference]
    spellings = [other for other in spellings if other in fmu.variables and fmu.variables[other].kind == variable.kind]
    # The name of an array or of a record stands for all that is in it.
    owners = {other[: cut.start()] for other in spellings for cut in re.finditer(r"[.\[]", other)}
    forms = [rf"{re.escape(other)}(?!\w)" for other in spellings]
    forms += [rf"{re.escape(owner)}(?![\w.]|\[[\d,]+\])" for owner in owners]
    mention, calculated = re.compile(rf"(?<![\w.])({'|'.join(forms)})"), set(fmu.names("calculatedParameter"))
    for equation in listing.equations:
        text, defined = json.dumps(equation.get("equation")), [*map(declared_name, equation.get("defines", ()))]
        if mention.search(text):
            if defined and (equation.get("section") == "parameter" or calculated.intersection(defined)):
                return f"OpenModelica calculates {defined[0]} from it only once, at the start"
            if any(map(mention.search, re.findall(r"\bsample\(.*", text))):
                return "OpenModelica works out the times of a sample() only once, at the start"
    return None
