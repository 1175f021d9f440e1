"""Runs random programs through kdsl_runner, and can reduce those that fail. See README.md."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import count, islice
from pathlib import Path

from kernels import FAMILIES, Case, family_of
from values import Unfit
from writing import MAIN, files

SKIPPED = 77
PATIENCE = 300  # seconds for one process
BATCH = 20  # programs to a process, since a driver takes longer to start than one to build


def run(command, paths):
    """How many of the files were skipped, and the complaints. Oclgrind's leave the status at 0."""
    try:
        done = subprocess.run(
            [*command, *paths], capture_output=True, errors="replace", timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        return 0, "timed out"
    complaint = re.sub(r"MESA: warning: .*", "", done.stderr).strip()  # Rusticl's, about itself
    held = re.findall(r": (\d+) checks held", done.stdout)
    if done.returncode not in (0, SKIPPED) or len(held) != len(paths):
        complaint = complaint or f"exit status {done.returncode}"
    return held.count("0"), complaint


def symptom(complaint):
    """Its first line, without what changes as a program shrinks."""
    return re.sub(r"\S*(kdsl|\d)\S*|'.*?'|trace", "", complaint.partition("\n")[0]).split()


def reduce(case, still_fails):
    def attempt(node, simpler):
        original = dict(node.__dict__)
        node.become(simpler)
        try:
            case.run()
            if still_fails():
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


def write(case, options):
    """Into a folder of its own. Gives the file to run."""
    folder = options.folder / f"{case.seed}-{os.getpid()}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files(case).items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder / MAIN


def report(case, complaint, options):
    def complaint_now():
        return run(options.command, [write(case, options)])[1]

    if options.reduce:
        wanted = symptom(complaint)
        reduce(case, lambda: symptom(complaint_now() or "-") == wanted)
        complaint = complaint_now()
    path = write(case, options)
    print(f"Seed {case.seed} failed, and is kept as {path}:\n{complaint[:2000]}\n", flush=True)


def check(cases, options):
    """Runs the cases together, and narrows a failure down by halves. Counts their outcomes."""
    paths = [write(case, options) for case in cases]
    skipped, complaint = run(options.command, paths)
    if not complaint:
        for path in paths:
            shutil.rmtree(path.parent)
        return Counter(passed=len(cases) - skipped, skipped=skipped)
    if len(cases) == 1:
        report(cases[0], complaint, options)
        return Counter(failed=1)
    half = len(cases) // 2
    outcomes = check(cases[:half], options) + check(cases[half:], options)
    if not outcomes["failed"]:
        print(
            f"Seeds {cases[0].seed} to {cases[-1].seed} fail only together:\n{complaint[:2000]}\n"
        )
        outcomes.update(passed=-1, failed=1)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--size", type=int, default=14, help="statements at a kernel's top level")
    parser.add_argument("--family", choices=FAMILIES, help="pass over the seeds of the others")
    parser.add_argument("--reduce", action="store_true", help="shrink the programs that fail")
    parser.add_argument("--folder", type=Path, default="build/random", help="where those are kept")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the runner, without its file")
    options = parser.parse_args()
    if not options.command:
        parser.error("give the command that runs a test file")

    wanted = (seed for seed in count(options.first) if options.family in (None, family_of(seed)))
    seeds, outcomes = list(islice(wanted, options.count)), Counter()
    for start in range(0, len(seeds), BATCH):
        outcomes += check([Case(seed, options.size) for seed in seeds[start:][:BATCH]], options)
    print("Programs:", ", ".join(f"{outcomes[o]} {o}" for o in ("passed", "failed", "skipped")))
    return 1 if outcomes["failed"] else 0 if outcomes["passed"] else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
