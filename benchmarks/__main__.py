"""Print the tables of docs/performance.md. Each part also runs alone, as python -m benchmarks.envs does."""

import subprocess
import sys

for part in (
    "envs",
    "springs",
    "exchange",
    "systems",
    "learning",
    "control",
    "evidence",
    "exports",
    "commands",
    "scale",
):
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
