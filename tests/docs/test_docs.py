"""The examples in the manual, the man page, --help, kdsl.h and the comments of examples/.

DOCS=python.md keeps to the pages whose path ends like that.
"""

import os
import re
from pathlib import Path

import pages
from harness import ROOT
from reader import ALSO, UNTRACKED, Reader

AROUND_THE_HEADERS_EXAMPLE = """
#include <complex.h>
#include <kdsl.h>
#include <stdio.h>

int main(int count, char **arguments) {
    enum { n = 2 };
    double complex host[n] = {3 + 4 * I, 2 * I};
    const char *source = arguments[count - 1];
    kdsl_device *device;
    kdsl_queue *queue;
    kdsl_module *module;
    kdsl_kernel *kernel;
    kdsl_buffer *z;
    EXAMPLE
    printf("%g %g", creal(host[0]), creal(host[1]));
}
"""


class Pages(Reader):
    """It gets a test for each page below."""


def find_pages():
    yield from ROOT.glob("*.md")
    for folder in ROOT.iterdir():
        if folder.is_dir() and not any(map(folder.match, UNTRACKED)):
            yield from folder.rglob("*.md")


for page in find_pages():
    has_work = not ALSO or any(ALSO in block.tags for block in pages.blocks(page.read_text()))
    if has_work and str(page).endswith(os.getenv("DOCS", "")):
        name = re.sub(r"\W", "_", str(page.relative_to(ROOT)))
        setattr(Pages, f"test_{name}", lambda self, page=page: self.follow(page))


class Elsewhere(Reader):
    def run_examples(self, text, pattern, folder):
        commands = re.findall(pattern, text, re.MULTILINE)
        self.assertTrue(commands)
        for command in commands:
            self.shell(f"cd {folder}; {command}")

    def test_help(self):
        self.run_examples(self.kdsl("--help").split("Examples:")[1], r"^ +(kdsl .*)", "examples")

    def test_man_page(self):
        text = self.call("groff", "-man", "-Tascii", "-P-cbou", "cli/kdsl.1").stdout
        self.run_examples(text.split("EXAMPLES")[1], r"^ +(kdsl .*)", "examples")

    def test_comments_of_the_examples(self):
        text = "".join(path.read_text() for path in Path("examples").rglob("*.kdsl"))
        self.run_examples(text, r"^// +(kdsl .*)", ".")

    def test_header(self):
        example = re.findall(r"^ \*     (.*)", Path("include/kdsl.h").read_text(), re.MULTILINE)
        self.write("main.c", AROUND_THE_HEADERS_EXAMPLE.replace("EXAMPLE", "\n".join(example)))
        self.shell("cc -Wall -Werror main.c $(pkg-config --cflags --libs kdsl)")
        self.assertEqual(self.shell('./a.out "$(cat examples/norm2.kdsl)"'), "25 4")
