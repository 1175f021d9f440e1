"""Reads the code blocks and links of a page, and compares text with what a page shows."""

import math
import re
from typing import NamedTuple

FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OTHER_BLOCK = re.compile(r"^\s*(?:```|~~~|<pre).*|\n\n(?: {4}|\t).*", re.MULTILINE)
FILE_NAME = re.compile(r"(?://|/\*|#) *([\w/-]+\.\w+|Makefile)(?: \*/)?\n")
LINK = re.compile(r"\]\(([^):#]*)(?:#([^)]*))?\)")
NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


class Block(NamedTuple):
    line: int
    language: str
    tags: list[str]  # the fence's other words
    text: str

    @property
    def file_name(self):
        named = FILE_NAME.match(self.text)
        return named and named[1]


def blocks(page):
    for fence in FENCE.finditer(page):
        language, *tags = fence[1].split() or [""]
        yield Block(page.count("\n", 0, fence.start()) + 1, language, tags, fence[2])


def prose(page):
    return FENCE.sub("BLOCK", page)


def links(page):
    """The path and the anchor of each link within the project. Either may be empty."""
    return LINK.findall(re.sub("`.*?`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^-\w ]", "", heading).lower().replace(" ", "-") for heading in headings]


def is_excerpt(text, whole):
    """Indentation does not count, and a line "..." stands for any lines."""
    lines = [line.strip() for line in text.splitlines()]
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in lines)
    stripped = "".join(line.strip() + "\n" for line in whole.splitlines())
    return bool(set(lines) - {"", "..."} and re.search("^" + pattern, stripped, re.MULTILINE))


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
