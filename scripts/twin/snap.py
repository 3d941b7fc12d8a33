"""The source, the flow and the losses: the twin of package snap."""

from collections.abc import Callable

import torch
from torch import Tensor

from network import Network, tile
from sense import Operator, Pull, blur, join

TAU = 0.05
PROBES = 4
STEPS, TOLERANCE = 20, 5e-3
FLOOR = 1e-5  # under a squared magnitude, in training


def regression(error: Tensor, log_scale: Tensor, mean: Callable[[Tensor], Tensor]) -> Tensor:
    """The log of each image's mean squared error, plus the errors' likelihood, which teaches the spread alone."""
    squared = error.square()
    standard = (squared.detach() + 2e-7) * torch.exp(-2 * log_scale.clamp(-20, 20))
    return (0.5 * torch.log(mean(squared) + 2e-5) + 0.3 * mean(log_scale + 0.5 * standard)).mean()


def predict(power: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
    """Returns a magnitude's mean and variance, from the squared means and the variances of its components."""
    total = (power + spread).sum(1) + FLOOR
    variance = (spread * (power + 0.5 * spread)).sum(1) / total
    return (total - variance).sqrt(), variance


class Source:
    """N(m, τ²W), by perturb and solve, from the unit normals prior (of images) and noise (of samples)."""

    def __init__(self, op: Operator, prior: Tensor, noise: Tensor) -> None:
        self.op, self.lam = op, (op.sigma / TAU).square()
        noise = torch.view_as_complex(noise.unflatten(-1, (-1, 2)))
        b = tile(op.sigma, len(prior)) * op.adjoint(noise)
        self.deviations = op.solve(TAU * prior, b, self.lam, STEPS, TOLERANCE)
        self.probes = self.deviations[: PROBES * op.scans]
        variance = self.probes.square().unflatten(0, (PROBES, -1)).mean(0)
        self.width = blur(variance.contiguous(memory_format=torch.channels_last), 3).clamp(1e-8, TAU**2).sqrt()
        self.mean = op.solve(None, op.data, self.lam, STEPS, TOLERANCE)


class Flow:
    """The encoder's output for a source, and the average velocity of count deviations."""

    def __init__(self, source: Source, network: Network, count: int) -> None:
        self.source, self.network, self.count = source, network, count
        op, lam = source.op, source.lam / (2 * source.lam + 1)
        fixed = join(op.hints, 2 / TAU * source.width[:, :1] - 1)
        self.mean, self.log_scale, features = network.encode(source.mean, fixed, lambda z: Pull.apply(z, op, lam))
        self.scale = self.log_scale.detach().clamp(-8, 0).exp()
        self.levels = network.head_levels(features, count)

    def velocity(self, r: Tensor, t: Tensor) -> tuple[Callable[[Tensor], Tensor], Tensor]:
        """Returns u from time r to t as a function of the offset e, and the scale of its error."""
        s, q, support, mean = (
            tile(v, self.count) for v in (self.scale, self.source.width, self.source.op.support, self.mean.detach()))
        ar, at = ((((1 - time) * q).square() + (time * s).square()).sqrt() for time in (r, t))
        rate = ((r + t) * (q * q + s * s) - 2 * q * q) / (ar * (ar + at))
        scale, unit = q * s / ar, support / ar
        known = (3 * mean, torch.log(50 * s), 2 / TAU * q - 1, r * s / ar, t * s / at)
        head = self.network.head_at(self.levels, join(*(k * support for k in known)), r, t)
        return lambda e: torch.addcmul(e * rate, head(e * unit), scale), scale

    def draws(self) -> Tensor:
        """Returns the draws of each deviation d and of -d, in turn."""
        d = self.source.deviations
        u, _ = self.velocity(d.new_zeros(1, 1, 1, 1), d.new_ones(1, 1, 1, 1))
        pairs = torch.stack((d.permute(0, 2, 3, 1), -d.permute(0, 2, 3, 1)), 1).flatten(0, 1).permute(0, 3, 1, 2)
        # A CPU does best with what fits its cache, and a GPU with everything at once.
        return torch.cat([self.mean + e + u(e) for e in pairs.split(1 if d.is_cpu else len(pairs))])

    def support_mean(self, x: Tensor) -> Tensor:
        support = tile(self.source.op.support, len(x))
        return (x * support).sum((1, 2, 3)) / support.sum((1, 2, 3))

    def encoder_loss(self, truth: Tensor) -> Tensor:
        """The mean of the losses for the complex image and for its magnitude."""
        reach = self.source.op.reach
        image = regression((self.mean - truth) * reach, self.log_scale + torch.log(reach + 1e-6), self.support_mean)
        power, spread = (self.mean * reach).square(), (self.log_scale.clamp(-8, 0).exp() * reach).square()
        centre, variance = predict(power, spread)[0], predict(power.detach(), spread)[1]
        error = centre - ((truth * reach).square().sum(1) + FLOOR).sqrt()
        return (image + regression(error, 0.5 * torch.log(variance + 2e-7), lambda x: x.mean((1, 2)))) / 2

    def head_loss(self, truth: Tensor, r: Tensor, t: Tensor) -> Tensor:
        """The MeanFlow loss: u is drawn towards v + (t - r) du/dr, with the derivative along the path."""

        def along(e: Tensor, r: Tensor) -> tuple[Tensor, Tensor]:
            u, scale = self.velocity(r, t)
            return u(e), scale

        d = self.source.probes[: self.count]
        v = tile(truth - self.mean.detach(), self.count) - d
        u, slope, *scale = torch.func.jvp(along, (d + r * v, r), (v, torch.ones_like(r)), has_aux=True)
        loss = self.support_mean(((u - (v + (t - r) * slope.detach())) / scale[0]).square())
        return (loss / (loss.detach() + 0.3).sqrt()).mean()
