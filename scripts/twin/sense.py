"""The measurement model and its solves: the twin of packages sense and cg.

Images are real, (N, 4, H, W) and channels last, and image n belongs to scan n mod their number.
Inside a solve they are (draw, scan, row, set, column, 2).
"""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, view_as_complex, view_as_real

from case import Sampling

MODEL_ERROR = 0.004
# On a CPU, rows are solved in bands of about this many complex coil values per thread, which stay in the cache.
BAND = 1 << 16

State = tuple[Tensor, Tensor, Tensor, Tensor]  # x, its residual r, the direction p, and |r|² in each row


def blur(x: Tensor, radius: int) -> Tensor:
    return F.avg_pool2d(x, 2 * radius + 1, 1, radius, count_include_pad=False)


def join(*parts: Tensor) -> Tensor:
    """Stacks the channels of parts, which broadcast along the other axes."""
    n, h, w = (max(p.shape[axis] for p in parts) for axis in (0, 2, 3))
    return torch.cat([p.expand(n, -1, h, w).permute(0, 2, 3, 1) for p in parts], 3).permute(0, 3, 1, 2)


def product(a: Tensor, b: Tensor) -> Tensor:
    """Multiplies complex numbers that are held as pairs. The compiler fuses only real arithmetic."""
    if torch.compiler.is_compiling():
        (ar, ai), (br, bi) = a.unbind(-1), b.unbind(-1)
        return torch.stack((ar * br - ai * bi, ar * bi + ai * br), -1)
    return view_as_real(view_as_complex(a) * view_as_complex(b))


def spread(maps: Tensor, x: Tensor) -> Tensor:
    """Returns the complex coil images S x."""
    coils = product(maps, x.unsqueeze(-3))
    return view_as_complex(coils.squeeze(-4) if coils.shape[-4] == 1 else coils.sum(-4))


def gather(conjugates: Tensor, coils: Tensor) -> Tensor:
    return product(conjugates, view_as_real(coils).unsqueeze(-4)).sum(-3)


def normal(maps: Tensor, conjugates: Tensor, mask: Tensor, x: Tensor) -> Tensor:
    """Returns AᴴA x. It is a cyclic convolution, so the transforms need no shifts; mask holds their scale."""
    kspace = view_as_real(torch.fft.fft(spread(maps, x))) * mask
    return gather(conjugates, torch.fft.ifft(view_as_complex(kspace), norm="forward"))


def dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((-3, -2, -1), keepdim=True)


def cg_step(maps: Tensor, conjugates: Tensor, mask: Tensor, lam: Tensor, limit: Tensor, state: State) -> State:
    x, r, p, rr = state
    q = torch.addcmul(normal(maps, conjugates, mask, p), lam, p)
    alpha = (rr > limit) * rr / (dot(p, q) + 1e-30)
    x, r = torch.addcmul(x, alpha, p), torch.addcmul(r, alpha, q, value=-1)
    following = dot(r, r)
    return x, r, torch.addcmul(r, following / (rr + 1e-30), p), following


class Lines:
    """A sampling pattern on a device."""

    def __init__(self, sampling: Sampling, cols: int, device: str) -> None:
        self.sampling = sampling
        lines, (low, high) = torch.tensor(sampling.lines), sampling.centre
        bins = (lines - cols // 2) % cols  # where an unshifted transform has each line
        hann = torch.sin(math.pi * (lines - low + 1) / (high - low + 1)) ** 2
        self.bins = bins.to(device)
        self.mask = torch.zeros(cols, 2).index_fill(0, bins, 1 / cols).to(device)
        self.window = (hann * (lines >= low) * (lines < high)).to(device)


class Operator:
    """A batch of scans, with their noise level sigma and the hints that describe them to the network."""

    def __init__(self, lines: Lines, maps: Tensor, samples: Tensor, weight: Tensor, step: Callable[..., State]) -> None:
        self.lines, self.maps, self.step = lines, maps, step
        self.conjugates = view_as_real(view_as_complex(maps).conj_physical())
        self.scans, self.rows, self.sets, self.coils, self.cols, _ = maps.shape
        self.samples = view_as_complex(samples)
        weight = weight.permute(0, 3, 1, 2)
        self.reach = join(weight.new_ones(1, 2, 1, 1), weight, weight)
        self.support = (1e6 * self.reach).clamp(0, 1)
        self.data = self.adjoint(self.samples)
        self.sigma, self.hints = self.survey()

    def split(self, x: Tensor) -> Tensor:
        """Returns the sets that have maps, in a solve's layout."""
        sets = x.permute(0, 2, 3, 1).reshape(-1, self.scans, self.rows, self.cols, 2, 2).transpose(3, 4)
        return sets[:, :, :, : self.sets].contiguous()

    def merge(self, x: Tensor, rest: Tensor | None) -> Tensor:
        """Undoes split. A set without maps comes from rest, or is zero."""
        x = x.transpose(3, 4).reshape(-1, self.rows, self.cols, 2 * self.sets).permute(0, 3, 1, 2)
        return x if self.sets == 2 else join(x, x.new_zeros(1, 2, 1, 1) if rest is None else rest[:, 2:])

    def forward(self, x: Tensor) -> Tensor:
        coils = spread(self.maps, self.split(x))
        return torch.fft.fft(torch.fft.ifftshift(coils, -1), norm="ortho")[..., self.lines.bins].flatten(0, 1)

    def adjoint(self, y: Tensor) -> Tensor:
        kspace = y.new_zeros(len(y) // self.scans, self.scans, self.rows, self.coils, self.cols)
        view_as_real(kspace).index_copy_(-2, self.lines.bins, view_as_real(y.unflatten(0, (-1, self.scans))))
        return self.merge(gather(self.conjugates, torch.fft.fftshift(torch.fft.ifft(kspace, norm="ortho"), -1)), None)

    def solve(self, start: Tensor | None, b: Tensor | None, lam: Tensor, steps: int, tolerance: float) -> Tensor:
        """Returns (AᴴA + λI)⁻¹ (b + λ start), where None stands for zero. Each row has its own step sizes."""
        first, rhs = (None if v is None else self.split(v) for v in (start, b))
        images = max(len(v) for v in (first, rhs) if v is not None) * self.scans
        on_cpu = self.maps.is_cpu
        height = max(1, BAND * torch.get_num_threads() // (images * self.coils * self.cols)) if on_cpu else self.rows
        height = next(h for h in range(min(height, self.rows), 0, -1) if self.rows % h == 0)
        lam, bands = lam.view(-1, 1, 1, 1, 1), []
        for top in range(0, self.rows, height):
            rows = slice(top, top + height)
            system = self.maps[:, rows], self.conjugates[:, rows], self.lines.mask
            if first is None:
                assert rhs is not None
                r = rhs[:, :, rows].contiguous()
                x = torch.zeros_like(r)
            else:
                x = first[:, :, rows].contiguous()
                r = (0 if rhs is None else rhs[:, :, rows]) - normal(*system, x)
            state = x, r, r.clone(), dot(r, r)
            limit = tolerance**2 * state[3]
            for _ in range(steps):
                if on_cpu and not (state[3] > limit).any():  # a GPU would have to wait for the answer
                    break
                state = self.step(*system, lam, limit, state)
            bands.append(state[0])
        return self.merge(torch.cat(bands, 2), start)

    def survey(self) -> tuple[Tensor, Tensor]:
        s, one = self.lines.sampling, self.data.new_ones(1, 1, 1, 1)
        fit = self.solve(None, self.data, (0.003 * one).repeat(self.scans, 1, 1, 1), 20, 1e-3)
        lines, band = len(s.lines) - s.padding, self.cols - s.padding
        measured = 2 * self.coils * lines
        rows = view_as_real(self.samples - self.forward(fit)).square().sum((2, 3, 4))[:, None, :, None]
        rows = rows / max(measured - 2 * band, 0.3 * measured)
        sigma = rows.mean(2, keepdim=True).clamp(min=s.thermal**2 + MODEL_ERROR**2).sqrt()
        centre = blur(self.adjoint(self.samples * self.lines.window), 2)
        return sigma, join(
            0.25 * torch.log(100 * centre.square().sum(1, keepdim=True) + 0.01),
            self.reach[:, 2:3],
            0.5 * torch.log(50 * sigma),
            0.25 * torch.log(2500 * blur(rows, 2) + 1e-3),
            one * math.log((s.thermal + 1e-3) / 0.02) / 2,
            one * math.log(band / lines / 4),
            one * math.log((s.centre[1] - s.centre[0]) / 16),
        )


class Pull(torch.autograd.Function):
    """The encoder's short solve towards the data. Its Jacobian is symmetric, so the gradient is a solve too."""

    STEPS, TOLERANCE = 10, 0.02

    @staticmethod
    def forward(ctx: Any, z: Tensor, op: Operator, lam: Tensor) -> Tensor:
        ctx.op, ctx.lam = op, lam
        return op.solve(z.detach(), op.data, lam, Pull.STEPS, Pull.TOLERANCE)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return ctx.op.solve(gradients[0], None, ctx.lam, Pull.STEPS, Pull.TOLERANCE), None, None
