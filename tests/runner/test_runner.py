"""The runner must notice each kind of wrong expectation, or the source tests prove nothing."""

import re
import subprocess
import sys
from pathlib import Path

path = Path(__file__).with_name("wrong.kdsl")
lines = path.read_text().splitlines()
wrong = {number + 2 for number, line in enumerate(lines) if line.strip() == "// WRONG"}

output = ""
for mode in ([], ["--source"]):
    result = subprocess.run([sys.argv[1], *mode, path], capture_output=True, text=True)
    assert result.returncode == 1, result
    output += result.stderr

noticed = {int(number) for number in re.findall(r"wrong\.kdsl:(\d+): failed", output)}
assert noticed == wrong, f"missed {wrong - noticed}, false alarms {noticed - wrong}\n{output}"
