"""Runs the examples in README.md and docs/. tests/README.md says how they are written."""

import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import KDSL, ROOT, CommandTest

BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|/\*|#) *([\w/-]+\.\w+)(?: \*/)?\n")
LINK = re.compile(r"\]\(([^):#]+)(?:#[^)]*)?\)")
NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


def matches(expected, found):
    """Blanks are all alike, "..." is any text, and a decimal may be off by a little."""
    pieces = re.split(rf"(\s*\.\.\.\s*|{NUMBER})", expected.strip())
    pattern, decimals = "", []
    for index, piece in enumerate(pieces):
        if index % 2 and "..." in piece:
            pattern += ".*?"
        elif index % 2 and re.search("[.e]", piece) and not pieces[index + 1].startswith("."):
            pattern += f"({NUMBER})"
            decimals.append(float(piece))
        else:
            pattern += r"\s+".join(map(re.escape, re.split(r"\s+", piece)))
    match = re.fullmatch(pattern, found.strip(), re.DOTALL)
    return match is not None and all(
        math.isclose(float(text), value, rel_tol=1e-5, abs_tol=1e-12 * (abs(value) > 1e-300))
        for text, value in zip(match.groups(), decimals, strict=True)
    )


class Pages(CommandTest):
    def run_session(self, session):
        path = os.pathsep.join([os.path.abspath("build"), os.path.dirname(sys.executable)])
        for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
            command, expected = re.split(r"(?<!\\)\n", step, maxsplit=1)
            found = subprocess.run(
                command,
                shell=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                env={**os.environ, "PATH": path + os.pathsep + os.environ["PATH"]},
            ).stdout
            with self.subTest(command=command):
                self.assertTrue(matches(expected, found), f"expected:\n{expected}found:\n{found}")

    def run_block(self, kind, text):
        named = FILE_NAME.match(text)
        if named:
            self.write(named[1], text)
        if kind == "kdsl":
            self.kdsl("check", named[1] if named else self.write("unnamed.kdsl", text))
        elif kind == "c" and named and named[1].endswith(".c"):
            self.call("cc", "-Wall", "-Werror", "-fsyntax-only", f"-I{ROOT}/include", named[1])
        elif kind == "console":
            self.run_session(text)

    def check_page(self, page):
        shutil.copytree(ROOT / "examples", "examples")
        os.mkdir("build")
        os.symlink(KDSL, "build/kdsl")
        text = page.read_text()
        for block in BLOCK.finditer(text):
            with self.subTest(line=text.count("\n", 0, block.start()) + 1):
                self.run_block(*block.groups())
        for target in LINK.findall(re.sub("`.*?`", "", BLOCK.sub("", text))):
            self.assertTrue((page.parent / target).exists(), f"a broken link to {target}")

    def test_the_comparison_can_fail(self):
        self.assertTrue(matches("y = [0.333333, 2]\n...\nend", "y =  [0.33333333, 2]\na\nb\nend\n"))
        for found in ("y = [0.334, 2]", "y = [0.333333, 3]", "y = [0.333333, 2] more", ""):
            self.assertFalse(matches("y = [0.333333, 2]", found))


for page in [*ROOT.glob("README.md"), *Path(ROOT, "docs").glob("*.md")]:
    name = "test_" + page.stem.replace("-", "_")
    setattr(Pages, name, lambda self, page=page: self.check_page(page))
