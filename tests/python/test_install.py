"""The package as pip installs it, in a new environment outside the checkout."""

import os
import subprocess
import sys

import pytest

PROGRAM = "import kdsl, sys; print(kdsl.load(sys.argv[1]).solve(2, 4, 2, 1, 1).real.round(5))"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_install(origin, repository, tmp_path):
    def run(*command):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    run(sys.executable, "-m", "venv", "venv")
    package = f"git+file://{repository}"
    if origin == "wheel":
        run("venv/bin/pip", "wheel", "--no-deps", repository)
        (package,) = tmp_path.glob("kdsl-*-cp311-abi3-*.whl")
    run("venv/bin/pip", "install", package)

    quartic = repository / "examples/quartic.kdsl"
    assert "-1.29716" in run("venv/bin/python", "-c", PROGRAM, quartic)
    assert "-1.29715" in run("venv/bin/kdsl", "run", quartic, *["a=2", "b=4", "c=2", "d=1", "e=1"])
    assert {"py.typed", "_kdsl.pyi"} <= {path.name for path in tmp_path.glob("venv/**/kdsl/*")}
