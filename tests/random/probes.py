"""Checks that pass or fail by exactly one, so that a compiler which drops one wrongly is caught.

A probe feeds a small expression from puzzles.py to an index, a conversion or a divisor. The
program is run to find the lowest and highest value that arrives, and the probe is cut to fit.

A launch probe has its offset and extent as arguments, so the one kernel is run with a perfect fit
and with one too few at either end. That tests the conditions which a launch tests in place of a
check. The others have theirs in the source, and test what the compiler proves. Those that miss by
one are behind `if (armed == NUMBER)`, and each gets a run of its own.
"""

import re

import statements
import tree
from values import CHAR, INT, LONG, SHORT, UCHAR, UINT, USHORT, Unfit

MAX_SPAN = 255
ROOM = 40  # for the other launch probes, whose conditions must not hide that of the one on trial


class Probe:
    def __init__(self, scope, number, kind, extent, operand):
        self.number, self.kind, self.name = number, kind, f"probe{number}"
        self.extent_name, self.extent_value = extent
        self.miss = scope.pick(["low", "low", "high", "high", "high"])
        if kind == "launch" or (kind != "divisor" and scope.chance(0.1)):
            self.miss = None
        self.narrow = scope.pick([CHAR, UCHAR, SHORT, USHORT, INT, UINT])
        self.has_rows = scope.chance(0.3)
        self.seen = set()

        operand = operand if operand.type in (INT, LONG) else tree.cast(LONG, operand)
        self.use = tree.fixed(tree.operation(LONG, "@", self.record, operand))
        self.node = statements.noting(scope, self.use)
        if self.miss:
            self.node = tree.statement(
                f"if (armed == {number}) @", self.look, tree.fixed(self.node)
            )

    def look(self, items, _):
        self.use(items)

    def record(self, value):
        self.seen.add(value)
        is_too_wide = self.kind != "divisor" and max(self.seen) - min(self.seen) > MAX_SPAN
        if is_too_wide or abs(value) > 2**62:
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
        self.culprit = low if self.miss == "low" else high
        if self.kind == "divisor":
            self.use.form = f"/* {self.name} */ 1000 / (long(@) - {self.culprit})"
        elif self.kind == "conversion":
            is_high = self.miss == "high"
            self.offset = self.narrow.highest - last if is_high else self.narrow.lowest - first
            self.declaration = f"long {self.name}({self.narrow} x) {{ return x; }}\n"
            self.use.form = f"{self.name}(long(@) + {self.offset}) - {self.offset}"
        else:
            self.offset, self.entries = -first, list(range(first, last + 1))
            self.fit_array()
        return True

    def fit_array(self):
        name, size = self.name, len(self.entries)
        operand = "@" if abs(self.offset) < 2**30 else "long(@)"
        self.use.form = f"{name}[{operand} + {self.offset}]"
        if self.kind == "table":
            entries = ", ".join(map(str, self.entries))
            self.declaration = f"const long {name}[{size}] = {{{entries}}};\n"
            return
        extent = f"{self.extent_name} + {size - self.extent_value}"
        if self.kind == "launch":
            extent, self.use.form = f"size{self.number}", f"{name}[@ + offset{self.number}]"
        self.parameter = f"long {name}[{extent}]" + "[2]" * self.has_rows
        self.use.form += "[1]" * self.has_rows
        if self.kind == "launch":
            self.parameter += f", {self.offset_type()} offset{self.number}"

    def offset_type(self):
        return INT if self.number % 2 and abs(self.offset) < 2**30 else LONG

    def is_on(self, line):
        return "note(" in line and re.search(rf"\b{self.name}\b", line)

    def arguments(self):
        """For the run in which nothing faults."""
        if not self.parameter or self.miss:
            return {}
        rows = [f"[0,{entry}]" if self.has_rows else str(entry) for entry in self.entries]
        return {self.name: f"[{','.join(rows)}]"} | self.room(0, 0)

    def room(self, before, after):
        """Arguments that leave it this many entries to spare at each end, or too few."""
        size, offset = len(self.entries) + before + after, self.offset + before
        found = {f"size{self.number}": size, f"offset{self.number}": offset}
        return found if self.kind == "launch" else {}

    def failures(self, probes):
        """For each run in which it faults, the arguments to change and part of the message."""
        armed = {k: v for probe in probes for k, v in probe.arguments().items()}
        armed["armed"] = self.number
        if self.kind == "launch":
            roomy = {k: v for probe in probes for k, v in probe.room(ROOM, ROOM).items()}
            yield roomy | self.room(-1, ROOM), "index -1 "
            yield roomy | self.room(ROOM, -1), f"index {ROOM + len(self.entries) - 1} "
            type = self.offset_type()
            for offset in [type.lowest] + [self.offset + ROOM + 2**32] * (type is LONG):
                yield roomy | {f"offset{self.number}": offset}, "out of range"
        elif self.miss and self.kind == "divisor":
            yield armed, "by zero"
        elif self.miss:
            start = "" if self.kind == "conversion" else "index "
            yield armed, f"{start}{self.culprit + self.offset} "
