"""Installs cutwise as a user would, into empty environments outside the checkout.

usage: check_install.py [wheel] [sdist] [git] [lowest]

The first three, which are the default, run the README's example and its `cutwise` commands.
`lowest` runs the tests on the oldest versions that pyproject.toml allows. All but `git` need the
files that `make wheel` leaves in dist/, and `git` installs the last commit.
"""

import json
import os
import re
import shlex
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
# scikit-learn 1.6 hands its estimator checks to pytest in a way that pytest 9 has deprecated.
TOLERATED = "ignore:Passing a non-Collection iterable"


class Environment:
    def __init__(self, folder: Path, *, with_rust: bool) -> None:
        venv.create(folder / "venv", with_pip=True)
        self.folder = folder
        self.programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        paths = os.get_exec_path()
        if not with_rust:
            paths = [path for path in paths if not shutil.which("cargo", path=path)]
        self.variables = {
            name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
        }
        self.variables["PATH"] = os.pathsep.join([str(self.programs), *paths])
        # The builds from source then compile the Rust dependencies once between them.
        self.variables.setdefault("CARGO_TARGET_DIR", str(ROOT / "target"))

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, env=self.variables, check=True)

    def output(self, program: str, *arguments: str | Path) -> str:
        command = [self.programs / program, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.variables, text=True)

    def install(self, *requirements: str) -> None:
        quick = ["--quiet", "--no-compile", "--disable-pip-version-check"]
        self.run("python", "-m", "pip", "install", *quick, *requirements)


def built(pattern: str) -> str:
    found = list((ROOT / "dist").glob(pattern))
    if len(found) != 1:
        sys.exit(f"dist/ must hold one {pattern}, but holds {len(found)}. Run: make wheel")
    return found[0].as_uri()


def readme_blocks(language: str) -> list[str]:
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", readme, re.M | re.S)


def check_use(environment: Environment, url: str) -> None:
    environment.install(url)
    environment.run("python", ROOT / "scripts" / "without_extras.py")

    environment.install("pandas")
    example = environment.folder / "example.py"
    example.write_text(readme_blocks("python")[0], encoding="utf-8")
    if (printed := environment.output("python", example)) != readme_blocks("text")[0]:
        sys.exit(f"The README's example does not print what the README shows, but:\n{printed}")

    if sysconfig.get_platform() == "win-arm64":
        print("The command is not checked: pyarrow has no wheel for Windows on ARM.", flush=True)
        return
    # Without a URL, pip takes the extra from the installed package and does not build again.
    environment.install("cutwise[cli]")
    for command in re.findall(r"^cutwise .*", "".join(readme_blocks("sh")), re.M):
        environment.run(*shlex.split(command, comments=True))
    age, *_ = json.loads((environment.folder / "bins.json").read_bytes())["partitions"]
    if age["cuts"] != [29.5]:
        sys.exit(f"cutwise fit cut the ages at {age['cuts']}, and not at 29.5 as Python does")
    if not (environment.folder / "binned.parquet").exists():
        sys.exit("cutwise apply wrote no file")


def check_lowest(environment: Environment) -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    groups = [settings["project"]["dependencies"]]
    groups += settings["project"]["optional-dependencies"].values()
    oldest = {requirement.replace(">=", "==") for group in groups for requirement in group}
    tools = settings["dependency-groups"]["test"]
    environment.install(f"cutwise @ {built('*.whl')}", *oldest, *OLDEST_FRAMES, *tools)
    # Old releases call what the newest releases of their own dependencies have deprecated.
    tolerant = ["-W", "ignore::DeprecationWarning", "-W", TOLERATED]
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
