"""Shows that a wrong or an untested example fails."""

from pathlib import Path

import pages
from reader import Reader

BAD_KERNEL = "```kdsl error\n// a.kdsl\nkernel k() { x = 1; }\n```\n"
BAD_PAGES = [
    "```\nanything\n```",
    "```text\nint x;\n```",
    "```c\nint x;\n```",
    "```c\n/* a.c */\nint x = y;\n```",
    "```kdsl\nkernel k() { x = 1; }\n```",
    "```kdsl fragment\nx = 1;\n```",
    "```kdsl error\n// a.kdsl\nkernel k() {}\n```\n```console\n$ kdsl check a.kdsl\n```",
    BAD_KERNEL,
    BAD_KERNEL + "```console\n$ kdsl check a.kdsl\n...error...\n```",
    "```sh\nfalse\ntrue\n```",
    "```sh\n./scripts/nothing\n```",
    "```sh\n: sudo\n```",
    "```sh long\nif\n```",
    "```console\n$ echo 1\n2\n```",
    "```console\n$ false\n```",
    "```python\nassert False\n```",
    "```python gpu\nif\n```",
    "```cmake\n# CMakeLists.txt\nproject(a)\n```",
    "```c from include/kdsl.h\nint x;\n```",
    "```c from include/kdsl.h\n...\n```",
    "```diff\n--- include/kdsl.h\n-int x;\n```",
]


class Checker(Reader):
    def test_bad_blocks(self):
        for page in BAD_PAGES:
            block, following, *_ = *pages.blocks(page), None
            with self.subTest(page), self.assertRaises(AssertionError):
                self.check_block(block, following)

    def test_blocks_that_would_be_missed_and_broken_links(self):
        for page in ("a\n\n    code", "- a\n  ```c\n  b\n  ```", "[a](b.md)", "# A\n[a](#b)"):
            with self.subTest(page), self.assertRaises(AssertionError):
                self.follow(Path(self.write("page.md", page)))

    def test_the_comparison(self):
        shown = "y = [0.333333, 2]"
        self.assertTrue(pages.matches(shown + "\n...\nend", "y =  [0.33333333, 2]\na\nb\nend\n"))
        for found in ("y = [0.334, 2]", "y = [0.333333, 3]", "y = [0.333333, 2] more", ""):
            self.assertFalse(pages.matches(shown, found))
