#!/usr/bin/python3
"""Insert small lesions into fully sampled scans, and count how often a reconstruction hides them.

usage: lesions.py SNAPMRI SCANS_FOLDER [RECON_FLAG...]      Needs h5py and scipy.

The folder holds multi-coil files in the fastMRI layout; the middle slice of each is used. A lesion is a disc in
which every coil image is brighter or darker. Against the same scan without it, a lesion is
  recovered  if the reconstruction shows at least half of its contrast,
  marked     if it is not, but the uncertainty over it is at least 20% higher,
  hidden     otherwise.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
from scipy import ndimage

DIAMETERS = (2, 4, 8)  # pixels
CONTRASTS = (0.2, 0.5)  # each both brighter and darker
LESIONS, SPACING = 10, 20  # per image, and the least distance between two in pixels


def transform(x: np.ndarray, inverse: bool = False) -> np.ndarray:
    fft = np.fft.ifft2 if inverse else np.fft.fft2
    return np.fft.fftshift(fft(np.fft.ifftshift(x, (-2, -1)), norm="ortho"), (-2, -1))


def rss(kspace: np.ndarray) -> np.ndarray:
    return np.linalg.norm(transform(kspace, inverse=True), axis=0)


def crop(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    top, left = ((have - want) // 2 for have, want in zip(image.shape, shape))
    return image[top:top + shape[0], left:left + shape[1]]


def discs(image: np.ndarray, diameter: int, rng: np.random.Generator) -> np.ndarray:
    """Returns an image of labels, from 1, for discs at random places well inside the tissue."""
    free = ndimage.binary_erosion(ndimage.gaussian_filter(image, 2) > 0.2 * np.percentile(image, 99), iterations=8)
    labels, (y, x) = np.zeros(image.shape, int), np.indices(image.shape)
    for label in range(1, LESIONS + 1):
        if free.any():
            row, col = rng.choice(np.argwhere(free)) + 0.5
            labels[np.hypot(y - row, x - col) <= diameter / 2] = label
            free &= np.hypot(y - row, x - col) > SPACING
    return labels


def save(source: Path, path: Path, kspace: np.ndarray) -> None:
    """Writes one slice with the source's header. Its name is kept too, so that it gets the same mask."""
    path.parent.mkdir()
    with h5py.File(source) as old, h5py.File(path, "w") as new:
        old.copy("ismrmrd_header", new)
        new["kspace"] = kspace[None].astype(np.complex64)


def study(binary: str, scan: Path, flags: tuple[str, ...], work: Path) -> Counter[tuple[int, int, float, str]]:
    with h5py.File(scan) as f:
        kspace = f["kspace"][len(f["kspace"]) // 2]
    rng, image, acquired = np.random.default_rng(0), rss(kspace), np.abs(kspace).sum((0, 1)) > 0
    (work / "in").mkdir()
    save(scan, work / "in/plain" / scan.name, kspace)
    variants = {}
    for diameter in DIAMETERS:
        for contrast in (sign * c for c in CONTRASTS for sign in (1, -1)):
            labels = discs(image, diameter, rng)
            changed = acquired * transform(transform(kspace, inverse=True) * (1 + contrast * (labels > 0)))
            save(scan, work / f"in/{diameter}_{contrast}" / scan.name, changed)
            variants[diameter, contrast] = labels, rss(changed) - image

    def read(folder: str) -> tuple[np.ndarray, np.ndarray]:
        with h5py.File(work / "out" / folder / scan.name) as f:
            return f["reconstruction"][0].astype(float), f["uncertainty"][0].astype(float)

    counts: Counter[tuple[int, int, float, str]] = Counter()
    for accel in (4, 8) if kspace.shape[-1] >= 176 else (4,):
        command = [binary, "recon", str(work / "in"), "--out", str(work / "out"), "--format", "h5", "--quiet"]
        subprocess.run([*command, "--accel", str(accel), *flags], check=True)
        plain, plain_spread = read("plain")
        for (diameter, contrast), (labels, truth) in variants.items():
            shown, spread = read(f"{diameter}_{contrast}")
            labels, truth = crop(labels, shown.shape), crop(truth, shown.shape)
            for disc in (labels == label for label in np.unique(labels)[1:]):
                recovered = (shown - plain)[disc].sum() / truth[disc].sum() >= 0.5
                marked = spread[disc].mean() >= 1.2 * plain_spread[disc].mean()
                counts[accel, diameter, abs(contrast), "recovered" if recovered else "marked" if marked else "hidden"] += 1
        shutil.rmtree(work / "out")
    return counts


def main(binary: str, folder: str, *flags: str) -> None:
    counts: Counter[tuple[int, int, float, str]] = Counter()
    for scan in sorted(Path(folder).glob("*.h5")):
        with tempfile.TemporaryDirectory() as work:
            counts += study(binary, scan, flags, Path(work))
    print("| | Diameter | Contrast | Lesions | Recovered | Marked | Hidden |\n|---|---|---|---|---|---|---|")
    for accel, diameter, contrast in sorted({key[:3] for key in counts}):
        outcomes = [counts[accel, diameter, contrast, outcome] for outcome in ("recovered", "marked", "hidden")]
        shares = " | ".join(f"{n / sum(outcomes):.0%}" for n in outcomes)
        print(f"| x{accel} | {diameter} | {contrast:.0%} | {sum(outcomes)} | {shares} |")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
