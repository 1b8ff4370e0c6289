"""From the description of a system to one FMU. Every mistake in it is named here, before anything runs."""

import contextlib
import functools
import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pycosim.errors import InputError, check_known, check_range
from pycosim.fmi.archive import Experiment, Fmu
from pycosim.fmi.composition import Link, Member
from pycosim.fmi.variables import Alias
from pycosim.solver.schedule import Schedule
from pycosim.solver.tuning import tuned
from pycosim.systems.description import System
from pycosim.systems.settings import Conventions, Opened
from pycosim.tables.units import quantity

log = logging.getLogger(__name__)


def assembled(system: System, conventions: Conventions) -> Opened:
    """Gives the FMU, and the values to set on it."""
    open_once, opened = functools.cache(conventions.open_model), dict[str, Opened]()
    for name, component in system.components.items():
        with _naming(name, system):
            source = component.fmu
            if isinstance(source, System):
                fmu, preset = conventions.open_model(source)
            else:
                fmu, preset = (source, {}) if isinstance(source, Fmu) else open_once(os.fspath(source))
            fmu, values = conventions.applied(fmu, {}, component.parameters)
            opened[name] = fmu.adapted(step=component.communication_step), preset | values
    fixed = {f"{name}.{own}" for name, (fmu, _) in opened.items() for own in fmu.names("parameter")}
    fixed |= {name.rpartition("[")[0] for name in fixed}
    targets, tables = _by_component(system, system.connections), _by_component(system, system.tables)
    members = []
    for name, (fmu, values) in opened.items():
        with _naming(name, system):
            changing = [own for own in targets[name] if system.connections[f"{name}.{own}"].source not in fixed]
            fmu, fed = tuned(fmu, [*changing, *tables[name]]), fmu.elements([*targets[name], *tables[name]])
            if both := set(fed).intersection(fmu.elements(system.components[name].parameters)):
                raise InputError(f"{min(both)} is connected, so a value for it would do nothing. Keep one of the two.")
            curves = {own: _table(fmu, own, system.tables[f"{name}.{own}"]) for own in tables[name]}
            held, inputs = {own: value for own, value in values.items() if own not in fed}, fmu.names("input")
            slopes = {own: slope for own in inputs if (slope := conventions.derivative_of(own)) and slope in inputs}
            members.append(Member(name, fmu, held, tables=curves, slopes=slopes | fmu.slopes))
    links = [Link(c.source, target, c.factor, c.offset, c.convert_units) for target, c in system.connections.items()]
    links += _slope_links(system, members, links)
    whole = joined(system.name, members, links, _experiment(system, [member.fmu for member in members]))
    for name in system.tables:
        check_known("free input for a table,", name, whole.names("input"))
    fmu, values = conventions.applied(whole, system.signals, system.parameters)
    # A slope follows its input into another unit.
    for name, slope in fmu.slopes.items():
        if slope not in system.signals and (scale := fmu.storages[name].scale / fmu.storages[slope].scale) != 1:
            fmu = fmu.adapted({slope: Alias(slope, "", scale)})
    # An input that a component's parameters hold counts as set.
    constant = {whole.variables[member.qualified(own)].reference for member in members for own in member.values}
    free = (fmu.variables[name] for name in fmu.names("input") if name not in fmu.tables)
    preset = {variable.name: variable.start or 0.0 for variable in free if variable.reference in constant}
    return fmu.adapted(step=system.communication_step), preset | values


def joined(name: str, members: Sequence[Member], links: Sequence[Link], experiment: Experiment) -> Fmu:
    """As `Fmu.of_system`, but a loop that cannot be solved is refused."""
    fmu = Fmu.of_system(name, members, links, experiment)
    composition = fmu.composition
    assert composition
    for loop in Schedule(composition, composition.wires).loops():
        if stepping := [composition.members[k] for k, _ in loop if composition.members[k].fmu.is_cosimulated]:
            raise InputError(
                f"{name} has an algebraic loop through {', '.join(map(composition.name, loop))}. It cannot be solved, "
                f"because {stepping[0]} has only Co-Simulation. Export that with Model Exchange, or break the loop "
                "with a state, such as a first-order lag."
            )
    return fmu


def _slope_links(system: System, members: Sequence[Member], links: Sequence[Link]) -> list[Link]:
    """Where one road feeds another, so does its velocity, unless that has a source or a value of its own."""
    slopes = {m.qualified(name): m.qualified(slope) for m in members for name, slope in m.slopes.items()}
    taken = {*system.connections, *system.tables, *system.parameters}
    taken |= {member.qualified(name) for member in members for name in member.values}
    lacking = [link for link in links if link.target in slopes and slopes[link.target] not in taken]
    for link in (link for link in lacking if link.source not in slopes):
        log.warning("%s is connected, but %s is not. Connect it too, or set it to 0.", link.target, slopes[link.target])
    return [
        link._replace(source=slopes[link.source], target=slopes[link.target], offset=0.0)
        for link in lacking
        if link.source in slopes
    ]


@contextlib.contextmanager
def _naming(component: str, system: System) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The component {component} of {system.name}: {error}") from error


def _by_component(system: System, names: Iterable[str]) -> dict[str, list[str]]:
    """Each component's share of these names, less its own. Its name may have dots too."""
    shares: dict[str, list[str]] = {name: [] for name in system.components}
    for name in names:
        owners = (name[:k] for k in reversed(range(len(name))) if name[k] == "." and name[:k] in shares)
        if (owner := next(owners, None)) is None:
            check_known(f"component in '{name}',", name.partition(".")[0], shares)
            raise InputError(f"'{name}' is a whole component. Name one of its inputs, as {name}.u")
        shares[owner].append(name[len(owner) + 1 :])
    return shares


def _table(fmu: Fmu, name: str, given: Any) -> list[list[float]]:
    check_known("input for a table,", name, fmu.names("input"))
    try:
        times, values = table = np.array(given, float, ndmin=2)
    except (TypeError, ValueError):
        times = table = np.zeros(0)
    if table.ndim != 2 or not table.size or not np.isfinite(table).all() or (np.diff(times) < 0).any():
        raise InputError(f"the table for {name} must be a list of rising times, and a list of as many values.")
    fmu.check_values(name, values)
    return table.tolist()


def _experiment(system: System, fmus: Sequence[Fmu]) -> Experiment:
    """What the system does not state is the latest start of its components, and the least of the rest."""
    stated: Mapping[str, Any] = system.experiment
    own = {key: [value for fmu in fmus if (value := getattr(fmu.experiment, key))] for key in vars(Experiment())}
    found = {key: (max if key == "start" else min)(values, default=None) for key, values in own.items()}
    for key, value in stated.items():
        check_known("entry of the experiment,", key, found)
        found[key] = number = quantity(key, value, "" if key == "tolerance" else "s")
        check_range(f"The {key} of the experiment", number, -math.inf if key in ("start", "stop") else 0)
    return Experiment(**found)
