#!/usr/bin/env python3
"""Writes the examples of the READMEs and the manual into the current folder, as programs.

The C# blocks become app/Program.cs, or others/Program.cs if they need other libraries. All Rust blocks become
crate/src/main.rs, and the one C block example.c. What their comments say that they print goes to app.txt, others.txt,
rust.txt and c.txt.
"""

import gzip
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
OTHERS = ROOT / "docs/other-libraries.md"
MANUAL = sorted(set((ROOT / "docs").glob("*.md")) - {OTHERS})
PAGES = [ROOT / "README.md", ROOT / "dotnet/src/Ashlar.Sparse/README.md", *MANUAL]

# The files that the examples read.
STIFFNESS = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 2\n"
LOAD = "%%MatrixMarket matrix array real general\n2 1\n8\n6\n"


def blocks(language, pages, name):
    found = [code for page in pages for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]
    printed = re.findall(r"(?://|/\*) prints (.*?)(?: \*/)?$", "".join(found), re.MULTILINE)
    assert printed, f"no {language} example prints anything"
    Path(f"{name}.txt").write_text("".join(f"{line}\n" for line in printed))
    return found


def write_csharp(pages, project):
    using = re.compile(r"^using [\w.]+;\n", re.MULTILINE)
    csharp = blocks("csharp", pages, project)
    header = "".join(sorted(set(using.findall("".join(csharp)))))
    Path(project, "Program.cs").write_text(header + "".join(f"{{\n{using.sub('', code)}}}\n" for code in csharp))


def main():
    write_csharp(PAGES, "app")
    write_csharp([OTHERS], "others")

    rust = blocks("rust", PAGES, "rust")
    modules = "".join(f"mod example{i} {{\n{code.replace('fn main', 'pub fn main')}}}\n" for i, code in enumerate(rust))
    calls = "".join(f"example{i}::main().unwrap();" for i in range(len(rust)))
    Path("crate/src/main.rs").write_text(f"#![deny(warnings)]\n{modules}fn main() {{ {calls} }}\n")

    (c,) = blocks("c", PAGES, "c")
    Path("example.c").write_text(c)
    (cmake,) = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs" / "c-and-rust.md").read_text(), re.DOTALL)
    Path("CMakeLists.txt").write_text(cmake)

    Path("stiffness.mtx.gz").write_bytes(gzip.compress(STIFFNESS.encode()))
    Path("flange.msh").write_bytes((ROOT / "docs/flange.msh").read_bytes())
    Path("load.mtx").write_text(LOAD)
    Path("ratings.csv").write_text("userId,movieId,rating\n1,31,2.5\n1,47,4\n2,31,5\n7,50,3\n7,62,1\n")
    Path("edges.txt").write_text("1 2\n2 3\n3 1\n3 4\n")


if __name__ == "__main__":
    main()
