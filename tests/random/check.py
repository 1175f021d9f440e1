"""Runs random programs through kdsl_runner, and can reduce those that fail. See README.md."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from kernels import Case
from values import Unfit

SKIPPED = 77
PATIENCE = 300  # seconds for one program


def run(command, path, text):
    """The runner's status and complaints. Oclgrind complains, but leaves the status at 0."""
    path.write_text(text, encoding="utf-8")
    try:
        done = subprocess.run(
            [*command, path], capture_output=True, errors="replace", timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        return 1, "timed out"
    complaint = re.sub(r"MESA: warning: .*", "", done.stderr).strip()  # Rusticl's, about itself
    if done.returncode in (0, SKIPPED) and not complaint:
        return done.returncode, ""
    return 1, complaint or f"exit status {done.returncode}"


def symptom(complaint):
    """Its first line, without what changes as a program shrinks."""
    return re.sub(r"\S*(kdsl|\d)\S*|'.*?'|trace", "", complaint.partition("\n")[0]).split()


def reduce(case, still_fails):
    def attempt(node, simpler):
        original = dict(node.__dict__)
        node.become(simpler)
        try:
            case.run()
            if still_fails(case.text()):
                return True
        except (Unfit, KeyError):  # the second is a variable that has lost its declaration
            pass
        node.__dict__ = original
        return False

    def shrink(node, roles):
        """Later statements first, which frees the declarations that they use."""
        changed = False
        while node.role in roles and any(attempt(node, s) for s in node.simplifications()):
            changed = True
        return any([changed, *[shrink(child, roles) for child in reversed(node.children)]])

    for roles in (["statement"], ["statement", "value"]):
        while any([shrink(root, roles) for root in case.roots()]):
            pass


def check(seed, options):
    case = Case(seed, options.size)
    path = options.folder / f"{seed}-{os.getpid()}.kdsl"
    status, complaint = run(options.command, path, case.text())
    if complaint and options.reduce:
        wanted = symptom(complaint)
        reduce(case, lambda text: symptom(run(options.command, path, text)[1] or "-") == wanted)
        complaint = run(options.command, path, case.text())[1]
    if complaint:
        print(f"Seed {seed} failed, and is kept as {path}:\n{complaint[:2000]}\n", flush=True)
    else:
        path.unlink()
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--size", type=int, default=14, help="statements at a kernel's top level")
    parser.add_argument("--reduce", action="store_true", help="shrink the programs that fail")
    parser.add_argument("--folder", type=Path, default="build/random", help="where those are kept")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the runner, without its file")
    options = parser.parse_args()
    if not options.command:
        parser.error("give the command that runs a test file")
    options.folder.mkdir(parents=True, exist_ok=True)

    statuses = [check(options.first + k, options) for k in range(options.count)]
    passed, failed, skipped = map(statuses.count, (0, 1, SKIPPED))
    print(f"Programs: {passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0 if passed else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
