"""Runs the extension's grammar, as packed in the file VSIX, in the TextMate engine of babi."""

import json
import os
import re
import tempfile
import unittest
import zipfile
from pathlib import Path

from babi.highlight import Grammars, highlight_line
from words import HighlightingTests

KINDS = {
    "keyword.control.directive": "preprocessor",
    "keyword.operator": None,
    "keyword": "keyword",
    "storage.modifier": "keyword",
    "storage.type": "type",
    "constant.language": "constant",
    "constant.numeric": "number",
    "support.function": "function",
    "string": "string",
    "comment": "comment",
}


def read(name):
    with zipfile.ZipFile(os.environ["VSIX"]) as package:
        return json.loads(package.read(f"extension/{name}"))


def kind_of(scopes):
    return next((KINDS[key] for key in KINDS for scope in scopes if scope.startswith(key)), None)


class VSCode(HighlightingTests, unittest.TestCase):
    def setUp(self):
        self.package = read("package.json")
        (self.entry,) = self.package["contributes"]["grammars"]
        self.grammar = read(self.entry["path"])

    def highlight(self, source):
        scope = self.entry["scopeName"]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, scope + ".json").write_text(json.dumps(self.grammar))
            compiler = Grammars(folder).compiler_for_scope(scope)
        state = compiler.root_state
        for line in source.splitlines(keepends=True):
            state, regions = highlight_line(compiler, state, line, first_line=False)
            yield [kind_of(scopes) for start, end, scopes in regions for _ in line[start:end]][:-1]

    def listed(self, kind):
        patterns = self.grammar["repository"][kind + "s"]["patterns"]
        lists = [re.match(r"\\b\((.*?)\)", pattern["match"])[1] for pattern in patterns]
        return "|".join(lists).split("|")

    def test_package(self):
        (language,) = self.package["contributes"]["languages"]
        self.assertEqual(language["id"], self.entry["language"])
        self.assertEqual(language["extensions"], [".kdsl"])
        self.assertEqual(read(language["configuration"])["comments"]["lineComment"], "//")
        self.assertEqual(self.package["version"], os.environ["VERSION"])
