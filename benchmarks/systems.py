"""Systems of FMUs: against the same system as one model, against OMSimulator and FMPy, and as they grow."""

import shutil
import subprocess
import tempfile
import time
import zipfile
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fmpy.fmi2 import FMU2Slave
from fmpy.ssp.simulation import simulate_ssp
from scipy import stats

import pycosim
from benchmarks.harness import apart, heading, row
from pycosim.compiler import Model, cached_fmu
from pycosim.compiler.toolchain import find_program
from pycosim.vehicles.source import open_fmu

STOP, STEP, ALLOWED = 10.0, 0.01, 1e-3
LAG = 0.04  # Of each link of a chain.
TIME = np.arange(round(STOP / STEP) + 1) * STEP
ROAD = 0.02 * np.sin(9 * TIME) + 0.004 * np.sin(55 * TIME)
SIGNALS = ("car.bodyAcceleration", "car.travel", "motor.force")
WIRES = {"controller.velocity": "car.bodyVelocity", "motor.current": "controller.current", "car.force": "motor.force"}


def model(name):
    return cached_fmu(Model.of(f"Wired.{name}", [Path(__file__).with_name("Wired.mo")]))


def loop(hills=False):
    """The peers take no table, so for them a fourth FMU gives the road."""
    parts = {"controller": model("Controller"), "motor": model("Motor"), "car": "sedan"}
    if hills:
        return pycosim.System(
            {"hills": model("Hills")} | parts, WIRES | {"car.road": "hills.height"}, {}, {"car.roadVelocity": 0}
        )
    return pycosim.System(parts, WIRES)


def chain(size):
    stage = pycosim.Component(model("Stage"), {"lag": LAG})
    return pycosim.System(
        {f"s{k:03}": stage for k in range(size)}, {f"s{k + 1:03}.u": f"s{k:03}.y" for k in range(size - 1)}
    )


def chain_truth(size):
    return {f"s{size - 1:03}.y": stats.gamma.cdf(TIME, size, scale=LAG)}


def error(result, truth):
    """The worst relative RMS error."""
    return max(np.linalg.norm(result[name] - values) / np.linalg.norm(values) for name, values in truth.items())


def timed(function, *arguments, repeats=1, **options):
    """Its last result, and its least time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return result, min(times)


def ours(system, truth, **options):
    """The whole call, from the system's file on."""
    result, seconds = timed(pycosim.simulate, Path(system), STOP, STEP, outputs=list(truth), repeats=2, **options)
    return seconds, error(result, truth)


def files_and_values(system):
    """Writes each FMU. The peers convert no units, so for them the motor's force is given in N."""
    for name, component in system.components.items():
        Path(f"{name}.fmu").write_bytes(open_fmu(component.fmu)[0].content)
    values = {f"{name}.{key}": v for name, part in system.components.items() for key, v in part.parameters.items()}
    return values | ({"motor.forcePerCurrent": 90.0} if "motor" in system.components else {})


def as_ours(times, columns):
    scales = {"motor.force": 1e-3}
    return {name: scales.get(name, 1) * np.interp(TIME, times, values) for name, values in columns.items()}


def omsimulator(system, truth, tolerance=None, step=None):
    """Model Exchange under CVODE at a tolerance, or Co-Simulation at a step. Its program's own start is not counted."""
    values, kind = files_and_values(system), "sc" if tolerance else "wc"
    lines = [
        f'oms_setCommandLineOption("--emitEvents=false") oms_newModel("m") oms_addSystem("m.s", oms_system_{kind})'
    ]
    lines += [f'oms_addSubModel("m.s.{name}", "{name}.fmu")' for name in system.components]
    # The last argument keeps it from converting units.
    lines += [f'oms_addConnection("m.s.{c.source}", "m.s.{to}", true)' for to, c in system.connections.items()]
    lines += [f'oms_setReal("m.s.{name}", {value})' for name, value in values.items()]
    if tolerance:
        lines += [
            f'oms_setTolerance("m.s", {tolerance}, {tolerance}) oms_setVariableStepSize("m.s", 1e-6, 1e-12, {STEP})'
        ]
    else:
        lines += [f'oms_setFixedStepSize("m.s", {step}) oms_setLoggingInterval("m", {STEP * 0.999})']
    lines += [f'oms_setStopTime("m", {STOP}) oms_setResultFile("m", "out.csv", 1000)']
    lines += ['oms_removeSignalsFromResults("m", ".*")', *(f'oms_addSignalsToResults("m", "m.s.{n}")' for n in truth)]
    lines += ['oms_instantiate("m") oms_initialize("m") oms_simulate("m") oms_terminate("m") oms_delete("m")']
    Path("run.lua").write_text("\n".join(lines))
    Path("empty.lua").write_text("")
    Path("out.csv").unlink(missing_ok=True)
    alone = (
        ["unshare", "-n"]
        if shutil.which("unshare") and not subprocess.run(["unshare", "-n", "true"]).returncode
        else []
    )
    (_, idle), (_, seconds) = (
        timed(subprocess.run, [*alone, find_program("OMSimulator"), script], capture_output=True, text=True)
        for script in ("empty.lua", "run.lua")
    )
    table = np.genfromtxt("out.csv", delimiter=",", names=True, deletechars='"') if Path("out.csv").exists() else None
    if table is None or table.size < 2 or table["time"][-1] < STOP - STEP:
        return seconds - idle, np.inf
    return seconds - idle, error(as_ours(table["time"], {name: table[f"m.s.{name}"] for name in truth}), truth)


def fmpy_ssp(system, truth, step):
    values, ports = files_and_values(system), {name: {} for name in system.components}
    for kind, names in {
        "input": system.connections,
        "output": [*truth, *(c.source for c in system.connections.values())],
    }.items():
        for name in names:
            ports[name.split(".")[0]][name.split(".")[1]] = kind
    components = "".join(
        f'<ssd:Component name="{name}" source="resources/{name}.fmu"><ssd:Connectors>'
        + "".join(f'<ssd:Connector name="{port}" kind="{kind}"/>' for port, kind in own.items())
        + "</ssd:Connectors></ssd:Component>"
        for name, own in ports.items()
    )
    wire = '<ssd:Connection startElement="{}" startConnector="{}" endElement="{}" endConnector="{}"/>'
    wires = "".join(wire.format(*c.source.split("."), *to.split(".")) for to, c in system.connections.items())
    with zipfile.ZipFile("system.ssp", "w") as archive:
        archive.writestr(
            "SystemStructure.ssd",
            '<ssd:SystemStructureDescription version="1.0" name="m" xmlns:ssd="http://ssp-standard.org/SSP1/'
            f'SystemStructureDescription"><ssd:System name="s"><ssd:Elements>{components}</ssd:Elements>'
            f"<ssd:Connections>{wires}</ssd:Connections></ssd:System></ssd:SystemStructureDescription>",
        )
        for name in system.components:
            archive.write(f"{name}.fmu", f"resources/{name}.fmu")
    parameters = SimpleNamespace(parameters=[SimpleNamespace(name=name, value=v) for name, v in values.items()])
    table, seconds = timed(simulate_ssp, "system.ssp", 0.0, STOP, step, parameters)
    # Each row bears the time at which its step began.
    times, columns = np.r_[0, table["time"] + step], {name: np.r_[0, table[name]] for name in truth}
    return seconds, error(as_ours(times, columns), truth)


def against_peers(title, system, truth):
    seconds, own_error = ours(system, truth)
    row(title, "pycosim, by default", f"{seconds:.3f} s", f"{own_error:.0e}", "")

    def show(peer, taken, found):
        row("", peer, f"{taken:.3g} s", f"{found:.0e}", f"{taken / seconds:.1f}x")

    for tolerance in (1e-3, 1e-4, 1e-5, 1e-6, 1e-7):
        taken, found = omsimulator(system, truth, tolerance)
        if found <= ALLOWED:
            break
    show(f"OMSimulator, CVODE at {tolerance:g}", taken, found)
    # Both masters are of first order, and a step short enough for the allowed error would take them minutes.
    show("OMSimulator, Co-Simulation at 5 ms", *omsimulator(system, truth, step=0.005))
    show("fmpy.ssp at 5 ms", *apart(fmpy_ssp, system, truth, 0.005))


def plain_master(step, actions):
    """Steps a second, and the signals, of the loop as one would write it with FMPy, in the best order."""
    fmus = [open_fmu(source)[0] for source in (model("Controller"), model("Motor"), "sedan")]
    slaves = controller, motor, car = [
        FMU2Slave(
            guid=fmu.description.guid, unzipDirectory=str(fmu.folder), modelIdentifier=fmu.interface.modelIdentifier
        )
        for fmu in fmus
    ]
    for slave in slaves:
        slave.instantiate(), slave.setupExperiment(), slave.enterInitializationMode(), slave.exitInitializationMode()

    def references(k, *names):
        return [fmus[k].variables[name].reference for name in names]

    sensed, current, fed, force = (
        references(0, "velocity"),
        references(0, "current"),
        references(1, "current", "extra"),
        references(1, "force"),
    )
    pushed, read = references(2, "force"), references(2, "bodyVelocity", "bodyAcceleration", "travel")
    rows, count, command, thrust, start = [], round(STEP / step), 0.0, 0.0, time.perf_counter()
    for period, action in enumerate(actions.tolist()):
        for k in range(period * count, (period + 1) * count):
            motor.setReal(fed, [command, 5 * action])
            motor.doStep(k * step, step)
            before, (thrust,) = thrust, motor.getReal(force)
            car.setReal(pushed, [500 * (before + thrust)])
            car.doStep(k * step, step)
            velocity, _, travel = car.getReal(read)
            controller.setReal(sensed, [velocity])
            controller.doStep(k * step, step)
            (command,) = controller.getReal(current)
        rows.append((velocity, travel, thrust))
    return len(actions) / (time.perf_counter() - start), np.array(rows)


def envs(size=256, periods=300):
    names = ["car.bodyVelocity", "car.travel", "motor.force"]
    task = {"actions": {"motor.extra": (-5, 5)}, "observations": names, "reward": {"car.bodyAcceleration": 1}}
    actions = np.random.default_rng(0).uniform(-1, 1, (periods, size, 1))

    def play(count, **options):
        env = pycosim.FmuVectorEnv(loop(), count, period=STEP, **task, **options)
        env.reset(seed=0)
        rows, seconds = timed(lambda: [env.step(action[:count])[0][0] for action in actions])
        env.close()
        return count * periods / seconds, np.array(rows)

    exact = dict(zip(names, play(1, tolerance=1e-10)[1].T, strict=True))
    heading("256 envs of the loop", "Steps a second", "Error", "Ratio")
    # The ratios are to the last, which is the quickest, however large its error.
    for step in (0.001, 0.005):
        plain, rows = apart(plain_master, step, actions[:, 0, 0])
        found = error(dict(zip(names, rows.T, strict=True)), exact)
        row(f"A plain FMPy master at {1000 * step:g} ms", f"{plain:,.0f}", f"{found:.0e}", "")
    for title, options in {"pycosim, one thread": {"threads": 1}, "pycosim": {}}.items():
        rate, rows = play(size, **options)
        found = error(dict(zip(names, rows.T, strict=True)), exact)
        row(title, f"{rate:,.0f}", f"{found:.0e}", f"{rate / plain:.0f}x")


def main():
    whole = pycosim.simulate(model("Loop"), STOP, STEP, {"time": TIME, "road": ROAD}, outputs=SIGNALS, tolerance=1e-10)
    heading("The loop, against the same as one model", "Time", "Error")
    for title, engine in {"Three FMUs": "auto", "Three FMUs, on their binaries": "fmu"}.items():
        truth = {name: whole[name] for name in SIGNALS}
        seconds, found = ours(loop(), truth, input={"time": TIME, "car.road": ROAD}, engine=engine)
        row(title, f"{seconds:.3f} s", f"{found:.0e}")

    exact = pycosim.simulate(loop(hills=True), STOP, STEP, tolerance=1e-10)
    heading("10 s of a system", "Tool", "Time", "Error", "Times ours")
    against_peers("The loop", loop(hills=True), {name: exact[name] for name in SIGNALS})
    against_peers("A chain of 20", chain(20), chain_truth(20))

    envs()

    heading("A chain", "20 FMUs", "200 FMUs", "Ratio", "Error of 200")
    for title, engine in {"On the equations": "auto", "On the binaries": "fmu"}.items():
        (few, _), (many, found) = (ours(chain(size), chain_truth(size), engine=engine) for size in (20, 200))
        row(title, f"{few:.3f} s", f"{many:.3f} s", f"{many / few:.1f}", f"{found:.0e}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
