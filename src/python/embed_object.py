#!/usr/bin/env python3
"""Makes the compiled walker a C++ constant: embed_object.py OUTPUT OBJECT"""
import pathlib
import sys


def main(output: str, compiled: str) -> None:
    content = pathlib.Path(compiled).read_bytes()
    escaped = "".join(f"\\x{byte:02x}" for byte in content)
    definition = f'const kprof::Bytes kprof::python::walker_object{{"{escaped}", {len(content)}}};'
    pathlib.Path(output).write_text(f'#include "python/walker.hpp"\n\n{definition}\n', encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
