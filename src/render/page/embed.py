#!/usr/bin/env python3
"""Joins the page's skeleton, style and scripts into a C++ constant: embed.py OUTPUT SKELETON STYLE SCRIPT..."""
import base64
import hashlib
import pathlib
import sys


def read(path: str) -> str:
    return pathlib.Path(path).read_text(encoding="utf-8")


def inline(page: str, tag: str, content: str) -> str:
    """The page's security policy admits the content by its hash, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
    return page.replace(f"@{tag}-hash@", f"sha256-{digest}").replace(f"<{tag}></{tag}>", f"<{tag}>{content}</{tag}>")


def main(output: str, skeleton: str, style: str, *scripts: str) -> None:
    page = inline(read(skeleton), "style", read(style))
    page = inline(page, "script", "\n".join(map(read, scripts)))
    definition = f'const std::string_view kprof::render::page_template = R"page({page})page";'
    pathlib.Path(output).write_text(f'#include "render/page.hpp"\n\n{definition}\n', encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
