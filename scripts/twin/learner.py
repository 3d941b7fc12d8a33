"""Muon and AdamW: the twin of the optimiser in internal/train. All state is on the device, so a step can be captured."""

import torch
from torch import Tensor

from network import Model

RATE = 1e-3
MOMENTUM, ADAM_DECAY, WEIGHT_DECAY = 0.92, 0.99, 0.05


def orthogonalize(x: Tensor) -> Tensor:
    """Brings the singular values of wide matrices near 1, in five Newton-Schulz steps."""
    x = x / (x.square().sum((1, 2), keepdim=True) + 1e-24).sqrt()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x


class Optimizer:
    def __init__(self, model: Model) -> None:
        self.stacks = [s.requires_grad_() for s in model.stacks]
        self.parts = [names[0].split(".")[0] for names in model.names]
        self.means, self.squares = ([torch.zeros_like(s) for s in self.stacks] for _ in range(2))
        self.steps = self.stacks[0].new_zeros(())

    def step(self, loss: Tensor) -> list[Tensor]:
        """Moves the weights, and returns the gradient with the norm of each part limited to 1."""
        gradients = torch.autograd.grad(loss, self.stacks)
        with torch.no_grad():
            self.steps += 1
            norms = {}
            for part in dict.fromkeys(self.parts):
                own = [g.flatten() for g, p in zip(gradients, self.parts, strict=True) if p == part]
                norms[part] = torch.cat(own).square().sum().sqrt().clamp(min=1)
            clipped = [g / norms[part] for g, part in zip(gradients, self.parts, strict=True)]
            for weights, g, mean, square in zip(self.stacks, clipped, self.means, self.squares, strict=True):
                weights.mul_(1 - RATE * WEIGHT_DECAY).sub_(self.direction(g, mean, square), alpha=RATE)
        return clipped

    def direction(self, g: Tensor, mean: Tensor, square: Tensor) -> Tensor:
        mean.lerp_(g, 1 - MOMENTUM)
        _, out, fan = g.shape
        if 16 <= out < fan:
            return 0.2 * fan**0.5 * orthogonalize(g.lerp(mean, MOMENTUM))
        square.lerp_(g.square(), 1 - ADAM_DECAY)
        return mean / (1 - torch.pow(MOMENTUM, self.steps)) / (square / (1 - torch.pow(ADAM_DECAY, self.steps)) + 1e-16).sqrt()
