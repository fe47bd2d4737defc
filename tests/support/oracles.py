"""What binutils say, to compare annotations with."""
import json
import os
import re

from harness import kprof, run


def annotate(*arguments):
    return json.loads(kprof("annotate", "--format", "json", *arguments).stdout)


def assert_agrees_with_binutils(function, code, debug=None, section=None):
    """The instructions must be those of objdump, and at least 95% of the sampled ones on addr2line's lines."""
    addresses = [int(instruction["address"], 16) for instruction in function["instructions"]]
    only = ["-j", section] if section else []
    theirs = []
    starts = [0] + [i for i in range(1, len(addresses)) if not 0 < addresses[i] - addresses[i - 1] <= 15]
    for first, end in zip(starts, starts[1:] + [len(addresses)]):
        listing = run("objdump", "-d", "--no-show-raw-insn", *only, f"--start-address={addresses[first]}",
                      f"--stop-address={addresses[end - 1] + 1}", code).stdout
        theirs += [int(address, 16) for address in re.findall(r"^ *([0-9a-f]+):\t", listing, re.MULTILINE)]
    assert addresses == theirs

    sampled = [instruction for instruction in function["instructions"] if instruction["samples"]]
    assert sum(instruction["samples"] for instruction in sampled) == function["samples"] > 0
    answers = run("addr2line", *only, "-e", debug or code, *[each["address"] for each in sampled]).stdout.splitlines()
    # addr2line 2.40 can take a DWARF 5 file number for its neighbour's, so only the line numbers are compared.
    # It writes "?" for line 0, which is what a compiler gives to code that belongs to no line.
    agreeing = [answer.split()[0].endswith(f":{each['line'] or '?'}") for each, answer in zip(sampled, answers)]
    assert sum(agreeing) >= 0.95 * len(sampled), list(zip(sampled, answers))
    assert {os.path.basename(each["file"]) for each in sampled} != {"??"}
