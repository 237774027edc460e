#!/usr/bin/env python3
"""Writes THIRD-PARTY-NOTICES.txt: the licences of all that is linked into the native library, on any platform.

cargo-about finds the crates' licences and their texts. scripts/notices installs it and runs this. With --check, this
needs no tool, and fails unless the file names exactly the crates that are linked now.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONFIG = Path(__file__).with_name("about.toml")
NOTICES = Path(__file__).with_name("THIRD-PARTY-NOTICES.txt")
TOOLCHAIN = ROOT / ".tools" / "cross"
PLATFORMS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-pc-windows-gnu", "aarch64-apple-darwin"]
TARGETS = [f"--target={platform}" for platform in PLATFORMS]
INTRODUCTION = """Ashlar's own code is under the MIT licence. Its native library also holds:

- The crates below. faer also has an SVD that was ported from Eigen, under the MPL 2.0, which Ashlar does not link.
- Rust's standard library, whose parts RUST-LIBRARY-NOTICES.html lists.
- On Windows only, MinGW-w64's start-up code (ZPL-2.1), whose notices are in MINGW-RUNTIME-NOTICES.txt.
- On Windows only, GCC's unwinder. The GCC Runtime Library Exception 3.1 lets that be distributed under any terms.
"""
MINGW_LICENCE = "ZPL-2.1"
CRATES_HEADING = "Crates\n------\n"


@dataclass(frozen=True)
class Notice:
    user: str
    """What is under the licence."""
    licence: str
    """Its SPDX name."""
    text: str


# faer has code from these projects, whose notices it ships.
FAER_NOTICES = ["COPYING.LAPACK.BSD", "COPYING.SUITE_SPARSE.AMD.BSD", "COPYING.SUITE_SPARSE.COLAMD.BSD"]


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def linked_crates() -> list[str]:
    options = ["--locked", "--package=ashlar", "--edges=normal,no-proc-macro", "--prefix=none"]
    crates = {" ".join(line.split()[:2]) for line in output("cargo", "tree", *options, *TARGETS).splitlines() if line}
    return sorted(crate for crate in crates if not crate.startswith("ashlar "))


def crate_notices() -> list[Notice]:
    report = output("cargo", "about", "generate", "--locked", "--fail", "--format=json", "--config", CONFIG, *TARGETS)
    notices = []
    for licence in json.loads(report)["licenses"]:
        for crate in (user["crate"] for user in licence["used_by"]):
            name = f"{crate['name']} v{crate['version']}"
            # A crate that ships no text gets the standard one, which has a blank for its authors.
            authors = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
            notices.append(Notice(name, licence["id"], licence["text"].replace("<year> <copyright holders>", authors)))
            if crate["name"] == "faer":
                folder = Path(crate["manifest_path"]).parent
                notices += [Notice(name, "BSD-3-Clause", (folder / file).read_text()) for file in FAER_NOTICES]
    return notices


def rust_notices() -> list[Notice]:
    """Rust's own tool lists the library's parts, in the file that scripts/pack copies. These are its main licences."""
    folder = TOOLCHAIN / "share/doc/rust/licenses"
    user = "Rust's standard library, by The Rust Project Developers"
    return [Notice(user, name, (folder / f"{name}.txt").read_text()) for name in ("Apache-2.0", "Unicode-3.0")]


def compose(crates: list[str]) -> str:
    notices = [each for each in crate_notices() if each.user in crates]
    if unlicensed := set(crates) - {each.user for each in notices}:
        sys.exit(f"cargo-about gave no licence for {sorted(unlicensed)}")
    notices += rust_notices()
    licences = {each.licence for each in notices} | {MINGW_LICENCE}
    users: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in notices:
        users[each.licence, each.text.strip()].add(each.user)
    sections = [
        f"{'=' * 80}\n{licence}: {', '.join(sorted(names))}\n\n{text}\n" for (licence, text), names in users.items()
    ]
    parts = [
        INTRODUCTION,
        f"Licences: {' AND '.join(['MIT', *sorted(licences - {'MIT'})])}\n",
        CRATES_HEADING + "\n".join(crates) + "\n",
        *sorted(sections),
    ]
    return "\n".join(parts)


def main() -> None:
    crates = linked_crates()
    if "--check" not in sys.argv:
        NOTICES.write_text(compose(crates))
    elif re.findall(f"{CRATES_HEADING}(.*?)\n\n", NOTICES.read_text(), re.DOTALL) != ["\n".join(crates)]:
        sys.exit(f"{NOTICES.name} does not name the crates that are linked now. Run scripts/notices.")


if __name__ == "__main__":
    main()
