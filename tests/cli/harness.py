"""What the tests of the kdsl command share. The variable KDSL names the command."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

KDSL = os.environ["KDSL"]
ROOT = Path(__file__).resolve().parents[2]
QUARTIC = ROOT / "examples/quartic.kdsl"

COPY = """
template <number T>
kernel copy(const T x[n], T y[n]) over (i < n) {
    y[i] = x[i];
}
"""


class CommandTest(unittest.TestCase):
    """Each test works in an empty folder of its own."""

    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def write(self, name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def call(self, *command, status=0, env=None, **options):
        options.setdefault("stdout", subprocess.PIPE)
        result = subprocess.run(
            command,
            stderr=subprocess.PIPE,
            errors="replace",
            env={**os.environ, **(env or {})},
            **options,
        )
        self.assertEqual(result.returncode, status, f"{command}\n{result.stdout}{result.stderr}")
        return result

    def kdsl(self, *arguments, **options):
        """The standard output of a command that must succeed without a word on standard error."""
        result = self.call(KDSL, *arguments, **options)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def refuses(self, arguments, *words, status=1, **options):
        """The command must fail, say all the words, and leave the folder as it was."""
        before = self.snapshot()
        result = self.call(KDSL, *arguments, status=status, **options)
        for word in ("error", *words):
            self.assertIn(word, result.stderr)
        self.assertNotIn("Sanitizer", result.stderr)
        self.assertFalse(result.stdout)
        self.assertEqual(self.snapshot(), before)
        return result.stderr

    @staticmethod
    def snapshot():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def assertSame(self, found, expected):
        np.testing.assert_array_equal(found, expected, strict=True)
