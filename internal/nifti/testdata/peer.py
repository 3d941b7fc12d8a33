"""nibabel's side of the tests: `write DIR` or `read FILE...`, with the answer as JSON."""

import itertools
import json
import sys
from typing import Any

import nibabel as nib
import numpy as np

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def load(path: str) -> Any:
    return nib.load(path)


def write(folder: str) -> dict[str, list[float]]:
    """Write every type, byte order and compression, scaled and with an extension."""
    files: dict[str, list[float]] = {}
    for kind, order, suffix in itertools.product(TYPES, "<>", [".nii", ".nii.gz"]):
        stored = np.arange(120).reshape(5, 4, 3, 2) - (0 if kind[0] == "u" else 60)
        header = nib.Nifti1Header(endianness=order)
        header.set_data_dtype(kind)
        header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"skip me"))
        image = nib.Nifti1Image(stored.astype(kind), np.diag([0.5, 2, 3, 1]), header)
        image.header.set_slope_inter(0.25, -3)
        path = f"{folder}/{len(files)}-{kind}{suffix}"
        nib.save(image, path)
        files[path] = load(path).get_fdata().ravel(order="F").tolist()
    return files


def read(path: str) -> dict[str, object]:
    image = load(path)
    return {
        "qform": image.get_qform(coded=True)[0][:3].tolist(),
        "sform": image.get_sform(coded=True)[0][:3].tolist(),
        "voxel": image.get_fdata()[3, 1, 0, 1],
    }


if __name__ == "__main__":
    verb, *paths = sys.argv[1:]
    print(json.dumps(write(paths[0]) if verb == "write" else [read(p) for p in paths]))
