#!/usr/bin/env python3
"""Writes the examples of the READMEs and the manual into the current folder, as programs.

All C# blocks become app/Program.cs, all Rust blocks crate/src/main.rs, and the one C block example.c. What their comments
say that they print goes to csharp.txt, rust.txt and c.txt.
"""

import gzip
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "dotnet/src/Ashlar.Sparse/README.md", *sorted((ROOT / "docs").glob("*.md"))]

# The files that the examples read.
STIFFNESS = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 2\n"
LOAD = "%%MatrixMarket matrix array real general\n2 1\n8\n6\n"


def blocks(language):
    found = [code for page in PAGES for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]
    printed = re.findall(r"(?://|/\*) prints (.*?)(?: \*/)?$", "".join(found), re.MULTILINE)
    assert printed, f"no {language} example prints anything"
    Path(f"{language}.txt").write_text("".join(f"{line}\n" for line in printed))
    return found


def main():
    using = re.compile(r"^using [\w.]+;\n", re.MULTILINE)
    csharp = blocks("csharp")
    header = "".join(sorted(set(using.findall("".join(csharp)))))
    Path("app/Program.cs").write_text(header + "".join(f"{{\n{using.sub('', code)}}}\n" for code in csharp))

    rust = blocks("rust")
    modules = "".join(f"mod example{i} {{\n{code.replace('fn main', 'pub fn main')}}}\n" for i, code in enumerate(rust))
    calls = "".join(f"example{i}::main().unwrap();" for i in range(len(rust)))
    Path("crate/src/main.rs").write_text(f"#![deny(warnings)]\n{modules}fn main() {{ {calls} }}\n")

    (c,) = blocks("c")
    Path("example.c").write_text(c)
    (cmake,) = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs" / "c-and-rust.md").read_text(), re.DOTALL)
    Path("CMakeLists.txt").write_text(cmake)

    Path("stiffness.mtx.gz").write_bytes(gzip.compress(STIFFNESS.encode()))
    Path("flange.msh").write_bytes((ROOT / "docs/flange.msh").read_bytes())
    Path("load.mtx").write_text(LOAD)
    Path("edges.txt").write_text("1 2\n2 3\n3 1\n3 4\n")


if __name__ == "__main__":
    main()
