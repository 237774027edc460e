"""SciPy's side of tests/suite/io/scipy.rs: `save FOLDER` makes files there, and `load FOLDER` opens all that are there.

Either way it prints what SciPy reads from each file.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import io, sparse


def save(folder):
    random = np.random.default_rng(1)
    whole = random.integers(-9, 10, (6, 6)) * (random.random((6, 6)) < 0.5)
    real = whole * random.random((6, 6))
    sources = {"b": whole, "i": whole, "u": abs(whole), "f": real, "c": real + 1j * real.T}
    for number, code in enumerate(["?", "i1", "u2", "i4", "i8", "f4", "f8", "c8", "c16"]):
        a = sparse.csr_array(sources[np.dtype(code).kind][:4].astype(code))
        for matrix in [a, a.tocsc(), sparse.coo_matrix(a), a.tobsr((2, 3))]:
            sparse.save_npz(folder / f"{number}-{matrix.format}.npz", matrix, compressed=number % 2 == 0)

    wide = sparse.csr_array(real)
    wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
    turned = sparse.bsr_array(real, blocksize=(3, 2))
    turned.data = np.asfortranarray(turned.data)
    repeats = sparse.coo_array(([1.0, 2.0, 4.0], ([1, 0, 1], [2, 0, 2])), shape=(2, 3))
    unsorted = sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3, 3]), shape=(2, 3))
    odd = {"wide": wide, "turned": turned, "repeats": repeats, "unsorted": unsorted, "empty": sparse.csc_array((3, 2))}
    odd["eye"] = sparse.eye(3, 4, k=1)
    odd["bands"] = sparse.dia_array(sources["c"][:4])
    odd["flags"] = sparse.coo_array(([True, True], ([1, 1], [0, 0])), shape=(2, 2))
    for name, matrix in odd.items():
        sparse.save_npz(folder / f"{name}.npz", matrix)
    np.savez(folder / "coords.npz", format="coo", shape=(2, 3), coords=repeats.coords, data=repeats.data)

    z = sources["c"]
    symmetries = {
        "general": whole,
        "symmetric": real + real.T,
        "skew-symmetric": real - real.T,
        "hermitian": z + z.conj().T,
    }
    for symmetry, dense in symmetries.items():
        io.mmwrite(folder / f"{symmetry}-array.mtx", dense, symmetry=symmetry)
        io.mmwrite(folder / f"{symmetry}.mtx", sparse.coo_array(dense), symmetry=symmetry)
    io.mmwrite(folder / "pattern.mtx", wide, field="pattern")


def load(folder):
    for path in sorted(folder.iterdir()):
        matrix = sparse.load_npz(path) if path.suffix == ".npz" else sparse.coo_array(io.mmread(path, spmatrix=False))
        parts = np.ascontiguousarray(matrix.toarray(), dtype=complex).view(float).ravel()
        print(path.name, matrix.format, matrix.shape[0], *parts.tolist())


if sys.argv[1] == "save":
    save(Path(sys.argv[2]))
load(Path(sys.argv[2]))
