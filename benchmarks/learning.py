"""The quickstart recipe over three seeds: python -m benchmarks.learning"""

import tempfile
from pathlib import Path

import pycosim

print("| Seed | Seconds | Passive | Skyhook | LQR | Policy | Gap closed |\n" + "| --- " * 7 + "|")
with tempfile.TemporaryDirectory() as folder:
    for seed in range(3):
        run = pycosim.train("quickstart", Path(folder, str(seed)), seed)
        costs = " | ".join(f"{cost:.3f}" for cost in run.costs.values())
        print(f"| {seed} | {run.seconds:.0f} | {costs} | {run.gap_closed:.0%} |", flush=True)
