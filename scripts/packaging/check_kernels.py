#!/usr/bin/env python3
"""check_kernels.py LIBRARY ARCHITECTURES: looks into the GPU code of a built library.

It fails unless each of the architectures, a list like 80,90, has machine code for every kernel. It also fails if any
of that imports a function. The driver supplies those as system calls, which are slow and can reserve gigabytes.
"""

import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# That of machine code. PTX is packed with other settings.
LZMA_HEADER = b"\xd8\x00\x00\x80\x00" + b"\xff" * 8


def fatbins(library: bytes) -> Iterator[bytes]:
    for header in re.finditer(re.escape(LZMA_HEADER), library):
        yield lzma.LZMADecompressor(lzma.FORMAT_ALONE).decompress(memoryview(library)[header.start() :])


def symbol_table(fatbin: bytes) -> str:
    cuobjdump = shutil.which("cuobjdump", path=Path(os.environ.get("NVCC", "")).parent) or "cuobjdump"
    with tempfile.NamedTemporaryFile() as file:
        file.write(fatbin)
        file.flush()
        return subprocess.check_output([cuobjdump, "--dump-elf-symbols", file.name], text=True)


def main(library: str, architectures: str) -> None:
    kernels: dict[str, set[str]] = defaultdict(set)
    for table in map(symbol_table, fatbins(Path(library).read_bytes())):
        for architecture in re.findall(r"^arch = sm_(\d+)", table, re.MULTILINE):
            kernels[architecture].update(re.findall(r"STO_ENTRY\s+(\w+)", table))
            if imports := re.findall(r"^STT_FUNC .* U (\S+)", table, re.MULTILINE):
                sys.exit(f"The code for sm_{architecture} in {library} imports {', '.join(imports)}.")
    everything = set().union(*kernels.values())
    for architecture in architectures.split(","):
        if not everything or kernels[architecture] != everything:
            sys.exit(f"{library} lacks packed kernels for sm_{architecture}. Building them needs nvcc and xz.")
    print(f"{library} has {len(everything)} kernels for each of {architectures}, and none makes a system call.")


if __name__ == "__main__":
    main(*sys.argv[1:])
