"""Checks that pass or fail by exactly one, so that a compiler which drops one wrongly is caught.

A probe feeds a random small expression to an index, a conversion or a divisor. The program is run
to find the lowest and highest value that arrives, and the probe is then cut to fit.

A launch probe has its offset and extent as arguments, so the one kernel is run with a perfect fit
and with one too few at either end. That tests the conditions which a launch tests in place of a
check. The others have theirs in the source, and test what the compiler proves. Those that miss by
one are behind `if (armed == NUMBER)`, and each gets a run of its own.
"""

import re

import expressions
import statements
import tree
from values import CHAR, COMPARISONS, INT, LONG, SHORT, UCHAR, UINT, USHORT, Unfit

MAX_SPAN = 200
ROOM = 40  # for the other launch probes, whose conditions must not hide that of the one on trial


def guarded(outer, make_probe):
    """A probe of one variable, on one side of a test of that variable."""
    scope = outer.divergent().inner(depth=2)
    value = expressions.small(scope)
    subject = tree.Variable(scope.unique_name("at"), value.type, small=True)
    others = [v for v in scope.variables if v.small]
    near = scope.but(variables=[*[subject] * 4, scope.pick(others), subject, subject], depth=1)

    def comparison():
        sides = [
            expressions.small(near.but(depth=scope.chance(0.3))),
            expressions.small(scope.but(depth=1)),
        ]
        if scope.chance(0.4):
            sides[1] = tree.untyped(sides[0].type, scope.between(0, 5))
        return expressions.compared(scope.pick(COMPARISONS), *sides[:: scope.pick([1, -1])])

    test = comparison()
    if scope.chance(0.5):
        test = tree.logical(scope.pick(["&&", "||"]), test, comparison())
    sides = [tree.block([]), tree.block([make_probe(near)])]
    branch = tree.branch(test, *sides[scope.between(0, 1) :])
    return tree.sequence([tree.declaration(subject, value), branch])


class Probe:
    def __init__(self, scope, number, kind, extent):
        self.number, self.kind, self.name = number, kind, f"probe{number}"
        self.extent_name, self.extent_value = extent
        self.miss = None if kind == "launch" else scope.pick([None, "low", "high", "high"])
        if kind == "divisor":
            self.miss = scope.pick(["low", "high"])
        self.narrow = scope.pick([CHAR, UCHAR, SHORT, USHORT, INT, UINT])
        self.operand = expressions.small_as(scope, scope.pick([INT, LONG, LONG]))
        self.seen = set()

        self.use = tree.fixed(tree.operation(LONG, "@", self.record, self.operand))
        self.node = statements.noting(scope, self.use)
        if self.miss:
            self.node = tree.statement(
                f"if (armed == {number}) @", self.look, tree.fixed(self.node)
            )

    def look(self, items, _):
        self.use(items)

    def record(self, value):
        self.seen.add(value)
        if max(self.seen) - min(self.seen) > MAX_SPAN or abs(value) > 2**20:
            raise Unfit
        return value

    def fit(self):
        """Settles its text, if it is worth having. An entry holds the value that leads to it."""
        self.declaration = self.parameter = ""
        self.use.form = "@"
        if len(self.seen) < 2:
            return False
        low, high = min(self.seen), max(self.seen)
        first, last = low + (self.miss == "low"), high - (self.miss == "high")
        self.entries = list(range(first, last + 1))
        self.offset = -first
        self.culprit = (low if self.miss == "low" else high) + self.offset

        size, entries = len(self.entries), ", ".join(map(str, self.entries))
        self.use.form = f"{self.name}[@ + {self.offset}]"
        if self.kind == "launch":
            self.parameter = f"const int {self.name}[size{self.number}], int offset{self.number}"
            self.use.form = f"{self.name}[@ + offset{self.number}]"
        elif self.kind == "parameter":
            self.parameter = (
                f"const int {self.name}[{self.extent_name} + {size - self.extent_value}]"
            )
        elif self.kind == "table":
            self.declaration = f"const int {self.name}[{size}] = {{{entries}}};\n"
        elif self.kind == "conversion":
            self.offset = (
                self.narrow.highest - last if self.miss == "high" else self.narrow.lowest - first
            )
            self.culprit = (
                self.narrow.highest + 1 if self.miss == "high" else self.narrow.lowest - 1
            )
            self.declaration = f"long {self.name}({self.narrow} x) {{ return x; }}\n"
            self.use.form = f"{self.name}(long(@) + {self.offset}) - {self.offset}"
        else:
            self.use.form = f"/* {self.name} */ 1000 / (@ - {self.culprit - self.offset})"
        return True

    def is_on(self, line):
        return "note(" in line and re.search(rf"\b{self.name}\b", line)

    def arguments(self, before=0, after=0):
        """With this many entries to spare at each end, or too few."""
        if not self.parameter:
            return {}
        entries = [0] * (len(self.entries) + before + after) if before or after else self.entries
        found = {self.name: f"[{','.join(map(str, entries))}]"}
        if self.kind == "launch":
            found[f"offset{self.number}"] = self.offset + before
        return found

    def failures(self, probes):
        """For each run in which it faults, the arguments to change and part of the message."""
        if self.kind == "launch":
            roomy = {k: v for probe in probes for k, v in probe.arguments(ROOM, ROOM).items()}
            yield roomy | self.arguments(-1, ROOM), "index -1 "
            yield roomy | self.arguments(ROOM, -1), f"index {ROOM + self.culprit} "
        elif self.miss:
            message = {"conversion": f"{self.culprit} ", "divisor": "by zero"}
            yield {"armed": self.number}, message.get(self.kind, f"index {self.culprit} ")
