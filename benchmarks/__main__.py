"""Print the tables of docs/performance.md."""

import pycosim
from benchmarks import commands, envs
from benchmarks.harness import apart, heading, row

VEHICLES = ("sedan", "air-sedan")


def main():
    heading("Envs", "pycosim, µs a step", "Plain FMPy", "Ratio", "Error", "Plain FMPy's error")
    for vehicle in VEHICLES:
        pycosim.inspect(vehicle)
        accuracy = [f"{error:.0e}" for error in apart(envs.errors, vehicle)]
        ours, plain = apart(envs.single, vehicle)
        row(f"1 `{vehicle}`", f"{ours:.1f}", f"{plain:.0f}", f"{plain / ours:.1f}x", *accuracy)
        ours, sync, processes = apart(envs.vector, vehicle)
        peers = f"{sync:.0f} sync, {processes:.0f} async"
        row(f"{envs.ENVS} `{vehicle}`", f"{ours:.2f}", peers, f"{min(sync, processes) / ours:.1f}x", *accuracy)

    heading(f"{envs.ENVS} `sedan` on one thread", "NumPy spring, µs a step", "Modelica spring", "Ratio")
    block, native = apart(envs.numpy_spring)
    row("Linear spring", f"{block:.1f}", f"{native:.1f}", f"{block / native:.2f}x")

    heading("Memory", "kB an instance", "Growth over 10 million steps, MB")
    for vehicle in VEHICLES:
        each, growth = apart(envs.memory, vehicle)
        row(f"2,048 `{vehicle}`", f"{each:.0f}", f"{growth:.1f}")

    commands.main()


main()
