#!/usr/bin/env python3
"""Holds the C header against baseline.txt: its functions, callbacks, struct layouts and constants.

A line that is gone or changed would break programs that are already compiled. --add records new lines, and never
removes one.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

BASELINE = Path(__file__).with_name("baseline.txt")
HEADER = Path(__file__).parents[2] / "bindings" / "ashlar.h"


def without_names(parameters):
    return ", ".join(re.sub(r"\s*\w+$", "", " ".join(parameter.split())) for parameter in parameters.split(","))


def describe(header):
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", header.read_text(), flags=re.DOTALL)
    lines = {
        f"function {name}({without_names(parameters)})"
        for name, parameters in re.findall(r"^int32_t (\w+)\((.*?)\);", text, re.MULTILINE | re.DOTALL)
    }
    for result, name, parameters in re.findall(r"typedef (\w+ ?\*?) ?\(\*(\w+)\)\((.*?)\);", text, re.DOTALL):
        lines.add(f"callback {result.strip()} {name}({without_names(parameters)})")
    prints = [f'printf("constant {name} %d\\n", {name});' for name in re.findall(r"#define (ASHLAR_\w+) \S", text)]
    for body, name in re.findall(r"typedef struct[^{;]*\{(.*?)\} (\w+);", text, re.DOTALL):
        prints.append(f'printf("struct {name} size %zu\\n", sizeof({name}));')
        for kind, field in re.findall(r"\s*([^;]*?)\s*(\w+);", body):
            prints.append(f'printf("field {name}.{field} {kind} at %zu\\n", offsetof({name}, {field}));')
    with tempfile.TemporaryDirectory() as folder:
        source = f'#include <stddef.h>\n#include <stdio.h>\n#include "{header}"\nint main(void) {{{"".join(prints)}}}'
        subprocess.run(["cc", "-x", "c", "-", "-o", f"{folder}/describe"], input=source, text=True, check=True)
        return lines | set(subprocess.check_output([f"{folder}/describe"], text=True).splitlines())


def main():
    found, recorded = describe(HEADER), set(BASELINE.read_text().splitlines())
    if "--add" in sys.argv:
        recorded |= found
        BASELINE.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    for line in sorted(recorded - found):
        print(f"This breaks the C ABI, which had: {line}")
    for line in sorted(found - recorded):
        print(f"This is new, so record it with tests/abi/check.py --add: {line}")
    return int(found != recorded)


if __name__ == "__main__":
    sys.exit(main())
