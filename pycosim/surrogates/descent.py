"""Train one of the paper's networks."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from pycosim.networks.from_torch import to_graph
from pycosim.networks.seeding import seeded_on_one_thread
from pycosim.rigs.logs import RigLog
from pycosim.surrogates.envelope import PRESSURE, VALVE, Envelope
from pycosim.surrogates.paper_networks import Fnn, Network, Pehn, Pinn, gas_stiffness
from pycosim.surrogates.samples import Samples
from pycosim.surrogates.settings import Settings
from pycosim.vehicles.parts.fitted import Surrogate

_PHYSICS_WEIGHT, _BATCH, _LEARNING_RATE = 0.01, 384, 1e-2


def fit_network(logs: Sequence[RigLog], envelope: Envelope, samples: Samples, settings: Settings) -> Surrogate:
    model, details = settings.model, {}
    with seeded_on_one_thread(settings.seed):
        network: Network
        if model == "pehn":
            gas = gas_stiffness(logs)
            network = Pehn(envelope, samples, gas, settings.exponent)
            details = {"A0²/V0, shut": gas[0], "A0²/V0, open": gas[1]} if envelope.varies[VALVE] else {"A0²/V0": gas[0]}
        else:
            network = (Fnn if model == "fnn" else Pinn)(envelope, samples)
        _descend(network, samples, max(20, round(4500 * settings.effort)), settings.noise)
    has_pressure = model != "fnn" and bool(np.isfinite(samples.pressure).any())
    core = to_graph(network.requires_grad_(False).double())
    return envelope.surrogate(model, core, has_pressure=has_pressure, details=details)


def _descend(network: Network, samples: Samples, steps: int, noise: float) -> None:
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
