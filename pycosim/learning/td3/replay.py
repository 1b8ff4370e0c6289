"""Experience kept as windows of consecutive steps."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn


class Replay(nn.Module):
    """A ring of windows. Each is one row of one matrix, so that drawing a minibatch is one call."""

    rows: torch.Tensor
    added: torch.Tensor

    def __init__(self, capacity: int, shapes: Mapping[str, tuple[int, ...]], device: torch.device) -> None:
        super().__init__()
        self._shapes, self._widths = shapes, [int(np.prod(shape)) for shape in shapes.values()]
        self.register_buffer("rows", torch.zeros(capacity, sum(self._widths), device=device))
        self.register_buffer("added", torch.tensor(0))

    def add(self, **fields: np.ndarray) -> None:
        """Each field has a window for each env, on its first axis."""
        rows = np.hstack([fields[name].reshape(len(fields[name]), -1) for name in self._shapes], dtype=np.float32)
        self.rows[(self.added + torch.arange(len(rows))) % len(self.rows)] = torch.from_numpy(rows).to(self.rows.device)
        self.added += len(rows)

    def draw(self, pairs: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        """The windows of random pairs of twins."""
        chosen = 2 * random.integers(min(int(self.added), len(self.rows)) // 2, size=(pairs, 1)) + (0, 1)
        rows = self.rows.index_select(0, torch.as_tensor(chosen.ravel(), device=self.rows.device))
        parts = rows.split(self._widths, 1)
        return {
            name: part.view(len(part), *shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }
