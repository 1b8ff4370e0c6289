"""Wall time of `pycosim response` and `pycosim tune`, as whole commands."""

import tempfile

from benchmarks.commands import measure
from benchmarks.harness import heading, row

_THREE = "--controller passive --controller skyhook --controller lqr"
COMMANDS = (
    f"response --vehicle sedan {_THREE}",
    f"response --vehicle air-sedan {_THREE}",
    "tune --vehicle sedan --vary damping=300:5000 --vary stiffness=12000:40000 --vary tireStiffness=150000:400000",
    "tune --vehicle air-sedan --road iso:C --vary bumpDamping=200:4000 --vary reboundDamping=200:5000 "
    "--vary auxiliaryVolume=0.3L:4L --limit rms.tireLoad=1500N",
)


def main():
    heading("Command", "Seconds", "Peak memory, MB")
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            seconds, memory = measure(command, folder)
            row(f"`pycosim {command}`", f"{seconds:.1f}", f"{memory:.0f}")


if __name__ == "__main__":
    main()
