#!/usr/bin/env python3
"""Prints the licences of the crates that are linked into the native library, on any platform that is packed."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-pc-windows-msvc", "aarch64-apple-darwin"]
NOTICE_NAMES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE")


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "--package=ashlar", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    platforms = [f"--filter-platform={target}" for target in TARGETS]
    print("Ashlar's native library holds Rust's standard library (MIT OR Apache-2.0) and these crates.\n")
    texts: dict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1", *platforms))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name not in linked or crate["source"] is None:
            continue
        print(f"{name}: {crate['license']}", *crate["authors"], crate["repository"] or "", sep="\n    ")
        for path in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if path.is_file() and path.name.upper().startswith(NOTICE_NAMES):
                texts[path.read_text(encoding="utf-8", errors="replace").strip()].append(name)
    for text, names in texts.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()
