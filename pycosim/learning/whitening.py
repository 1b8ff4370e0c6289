"""Inputs with unit variance and little correlation, from which a network learns far faster."""

import numpy as np
import torch
from torch import nn

_SMALLEST_VARIANCE = 0.003  # Of a direction, among standardised inputs. Noise in a thinner one is not blown up.


class Whitening(nn.Module):
    """A linear map that is fitted, not learned. It is the first layer of the saved network."""

    mean: torch.Tensor
    moments: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.map = nn.Linear(width, width).requires_grad_(False)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("moments", torch.zeros(width, width))

    def fit(self, samples: np.ndarray, centred: bool = True) -> None:
        samples = samples.reshape(-1, samples.shape[-1])
        self.mean.copy_(torch.from_numpy(samples.mean(0, float) * centred))
        self.follow(torch.as_tensor(samples, device=self.mean.device), 1.0)

    def follow(self, samples: torch.Tensor, rate: float) -> torch.Tensor:
        """Move towards whitening these samples. Give the matrix that turns the new outputs into the old ones."""
        deviations = samples - self.mean
        self.moments.lerp_(deviations.T @ deviations / len(samples), rate)
        moments, mean, before = (x.cpu().numpy().astype(float) for x in (self.moments, self.mean, self.map.weight))
        spread = np.sqrt(moments.diagonal())
        # What has not varied yet keeps its physical scale.
        spread[spread <= 1e-6 * np.abs(mean) + 1e-15] = 1
        variances, directions = np.linalg.eigh(moments / np.outer(spread, spread))
        matrix = directions / np.sqrt(variances + _SMALLEST_VARIANCE) @ directions.T / spread
        self.map.weight.copy_(torch.from_numpy(matrix))
        self.map.bias.copy_(torch.from_numpy(-matrix @ mean))
        return self.mean.new_tensor(before @ np.linalg.inv(matrix))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.map(inputs)
