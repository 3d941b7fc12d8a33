"""Save a scan again in the many ways that h5py can.

usage: resave.py FASTMRI_FILE MRD_FILE FOLDER
A file named "case=text.h5" must be refused with that text; the others hold the same scan.
"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np


def main(fastmri: str, mrd: str, folder: str) -> None:
    @contextmanager
    def without(dataset: str, case: str, source: str = fastmri) -> Iterator[h5py.File]:
        with h5py.File(shutil.copy(source, Path(folder, case + ".h5")), "a") as f:
            del f[dataset]
            yield f

    def save(dataset: str, case: str, source: str = fastmri, **how: object) -> None:
        with without(dataset, case, source) as f:
            f.create_dataset(dataset, **how)

    with h5py.File(fastmri) as f, h5py.File(mrd) as g:
        kspace, mask, header = f["kspace"][()], f["mask"][()], f["ismrmrd_header"][()]
        lines, offset = g["dataset/data"][()], f["kspace"].id.get_offset()

    def members(real: str, imag: str) -> np.ndarray:
        pairs = np.zeros(kspace.shape, [(imag, ">f8"), (real, ">f8")])
        pairs[real], pairs[imag] = kspace.real, kspace.imag
        return pairs

    save("kspace", "complex128", data=kspace.astype(np.complex128))
    save("kspace", "big-endian", data=kspace.astype(">c8"))
    save("kspace", "gzip", data=kspace, compression="gzip", shuffle=True, fletcher32=True, chunks=(2, 2, 7, 5),
         maxshape=(None, *kspace.shape[1:]))
    save("kspace", "real-imag", data=members("real", "imag"))
    save("kspace", "unmasked", data=np.where(mask, kspace, 1))
    for dtype in ("u1", ">i8", "f2", "f8"):
        save("mask", "mask-" + dtype.strip(">"), data=mask.astype(dtype))
    save("mask", "mask-with-axes", data=mask.reshape(1, 1, -1, 1))
    save("mask", "mask-per-row", data=np.tile(mask, (kspace.shape[2], 1)))
    save("ismrmrd_header", "fixed-header", data=np.bytes_(header))
    save("dataset/xml", "fixed-xml", mrd, data=[np.bytes_(header)])
    save("dataset/data", "chunked-lines", mrd, data=lines, chunks=(1,), maxshape=(None,))
    with without("kspace", "soft-link") as f:
        f["raw"], f["kspace"] = kspace, h5py.SoftLink("/raw")
        f.attrs.update(acquisition=np.bytes_("AXT1"), patient_id=7, odd=1j, empty=h5py.Empty("f4"))

    save("kspace", "lzf=compression", data=kspace, compression="lzf")
    save("kspace", "real=complex numbers", data=kspace.real)
    save("kspace", "members=complex numbers", data=members("a", "b"))
    save("kspace", "flat=shape", data=kspace[0, 0])
    save("kspace", "scalar=shape", data=1j)
    save("kspace", "none=empty", data=kspace[:0])
    save("mask", "short-mask=one value for each", data=mask[1:])
    save("mask", "mask-2d=two axes", data=np.eye(*kspace.shape[2:]))
    save("dataset/data", "numbers=records", mrd, data=np.ones(9))
    save("dataset/data", "no-lines=no acquisitions", mrd, data=lines[:0])
    save("dataset/data", "endless=empty", mrd, shape=(2**40,), dtype=lines.dtype, chunks=(1,))
    for case, shape in {"images=limit of 65536": (65537, 256, 4096, 2048), "coils=limit of 256": (1, 257, 4096, 2048),
                        "rows=limit of 4096": (1, 256, 4097, 2048), "columns=limit of 4096": (1, 256, 4096, 2049)}.items():
        save("kspace", case, shape=shape, dtype=np.complex64, chunks=(1, 1, 64, 64))

    # Each of these would read well if it were followed.
    save("kspace", "storage=another file", shape=kspace.shape, dtype=kspace.dtype, external=[(fastmri, offset, kspace.nbytes)])
    for dataset, source in (("kspace", fastmri), ("mask", fastmri), ("ismrmrd_header", fastmri),
                            ("dataset", mrd), ("dataset/data", mrd), ("dataset/xml", mrd)):
        with without(dataset, f"link-{dataset.replace('/', '-')}=another file", source) as f:
            f[dataset] = h5py.ExternalLink(source, dataset)
    with without("kspace", "indirect=another file") as f:
        f["outside"], f["kspace"] = h5py.ExternalLink(fastmri, "/"), h5py.SoftLink("/outside/kspace")
    with without("kspace", "virtual=another file") as f:
        layout = h5py.VirtualLayout(kspace.shape, kspace.dtype)
        layout[:] = h5py.VirtualSource(fastmri, "kspace", kspace.shape)
        f.create_virtual_dataset("kspace", layout)


if __name__ == "__main__":
    main(*sys.argv[1:])
