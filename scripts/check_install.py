"""Installs cutwise as a user would, into empty environments outside the checkout.

usage: check_install.py [wheel] [sdist] [git] [lowest]

The first three, which are the default, run the README's example and `cutwise fit`. `lowest` runs
the tests on the oldest versions that pyproject.toml allows. All but `git` need the files that
`make wheel` leaves in dist/, and `git` installs the last commit.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# cutwise reads these libraries' tables but does not require them. docs/install.md gives the same.
OLDEST_FRAMES = ["pandas==2.2.2", "polars==1.20.0"]


class Environment:
    def __init__(self, folder: Path, *, with_rust: bool) -> None:
        venv.create(folder / "venv", with_pip=True)
        self.folder = folder
        self.programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        paths = [p for p in os.get_exec_path() if with_rust or not shutil.which("cargo", path=p)]
        self.variables = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        self.variables["PATH"] = os.pathsep.join([str(self.programs), *paths])
        # The builds from source then compile the Rust dependencies once between them.
        self.variables.setdefault("CARGO_TARGET_DIR", str(ROOT / "target"))

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, env=self.variables, check=True)

    def install(self, *requirements: str) -> None:
        quick = ["--quiet", "--no-compile", "--disable-pip-version-check"]
        self.run("python", "-m", "pip", "install", *quick, *requirements)


def built(pattern: str) -> str:
    found = list((ROOT / "dist").glob(pattern))
    if len(found) != 1:
        sys.exit(f"dist/ must hold one {pattern}, but holds {len(found)}. Run: make wheel")
    return found[0].as_uri()


def check_use(environment: Environment, url: str) -> None:
    environment.install(url)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    example = environment.folder / "example.py"
    example.write_text(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0], encoding="utf-8")
    environment.run("python", example)
    environment.run("python", ROOT / "scripts" / "without_extras.py")

    if sysconfig.get_platform() == "win-arm64":
        print("The command is not checked: pyarrow has no wheel for Windows on ARM.", flush=True)
        return
    # Without a URL, pip takes the extra from the installed package and does not build again.
    environment.install("cutwise[cli]")
    rows = [f"{age},{'yes' if age >= 25 else 'no'}" for age in range(40)]
    (environment.folder / "data.csv").write_text("\n".join(["age,class", *rows]))
    environment.run("cutwise", "fit", "data.csv", "--target", "class", "-o", "bins.json")
    (partition,) = json.loads((environment.folder / "bins.json").read_bytes())["partitions"]
    if partition["cuts"] != [24.5]:
        sys.exit(f"cutwise fit cut at {partition['cuts']}, and not at 24.5")


def check_lowest(environment: Environment) -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    groups = [settings["project"]["dependencies"]]
    groups += settings["project"]["optional-dependencies"].values()
    oldest = {requirement.replace(">=", "==") for group in groups for requirement in group}
    tools = settings["dependency-groups"]["test"]
    environment.install(f"cutwise @ {built('*.whl')}", *oldest, *OLDEST_FRAMES, *tools)
    # Old releases call what the newest releases of their own dependencies have deprecated.
    tolerant = ["-W", "ignore::DeprecationWarning"]
    environment.run("pytest", "--quiet", "--numprocesses", "auto", *tolerant, ROOT / "tests")


def main(checks: list[str]) -> None:
    urls = {
        "wheel": lambda: built("*.whl"),
        "sdist": lambda: built("*.tar.gz"),
        "git": lambda: f"git+{ROOT.as_uri()}",
    }
    if not set(checks) <= {*urls, "lowest"}:
        sys.exit(__doc__)
    for check in checks or urls:
        with tempfile.TemporaryDirectory(prefix="cutwise-") as folder:
            environment = Environment(Path(folder), with_rust=check in ("sdist", "git"))
            if check == "lowest":
                check_lowest(environment)
            else:
                check_use(environment, urls[check]())
        print(f"{check}: passed", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
