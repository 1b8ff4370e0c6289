"""Train one of the paper's networks."""

from dataclasses import asdict

import torch

from pycosim.surrogates.envelope import PRESSURE
from pycosim.surrogates.paper_networks import Network
from pycosim.surrogates.samples import Samples

_PHYSICS_WEIGHT, _BATCH, _LEARNING_RATE = 0.01, 384, 1e-2


def descend(network: Network, samples: Samples, steps: int, noise: float) -> None:
    """Adam, in one cycle of the learning rate. `noise` is the relative noise on each sample's P0 and V0."""
    data = {name: torch.tensor(column, dtype=torch.float32) for name, column in asdict(samples).items()}
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, steps, pct_start=0.1, cycle_momentum=False, final_div_factor=100
    )
    for _ in range(steps):
        rows = torch.randint(len(samples.force), (_BATCH,))
        batch = {name: column[rows] for name, column in data.items()}
        batch["volume"], errors = 1 + noise * torch.randn(2, _BATCH)
        batch["inputs"][:, PRESSURE] *= errors
        misfit, physics = network.losses(batch)
        optimizer.zero_grad()
        (misfit + _PHYSICS_WEIGHT * physics).backward(inputs=list(network.parameters()))
        optimizer.step()
        schedule.step()
