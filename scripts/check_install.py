"""Installs cutwise as a user would, into empty environments outside the checkout.

`wheel`, `sdist` and `git`, which are the default, run the README's examples and its `cutwise`
commands. `lowest` runs the tests on the wheel, with the oldest versions that pyproject.toml allows.
All but `git` need the files that `make wheel` leaves in dist/, and `git` installs the last commit.
"""

import argparse
import os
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
        """In an empty folder."""
        command = [self.programs / program, *arguments]
        folder = tempfile.mkdtemp(dir=self.folder)
        subprocess.run(command, cwd=folder, env=self.variables, check=True)

    def install(self, *requirements: str) -> None:
        quick = ["--quiet", "--no-compile", "--disable-pip-version-check"]
        self.run("python", "-m", "pip", "install", *quick, *requirements)


def built(folder: Path, pattern: str) -> str:
    found = list(folder.resolve().glob(pattern))
    if len(found) != 1:
        sys.exit(f"{folder} must hold one {pattern}, but holds {len(found)}. Run: make wheel")
    return found[0].as_uri()


def check_use(environment: Environment, url: str) -> None:
    scripts = ROOT / "scripts"
    environment.install(url)
    environment.run("python", scripts / "without_extras.py")

    extras, options = "cli,plot", []
    if sysconfig.get_platform() == "win-arm64":
        print("The command is not checked: pyarrow has no wheel for Windows on ARM.", flush=True)
        extras, options = "plot", ["--without-command"]
    # Without a URL, pip takes the extras from the installed package and does not build again.
    environment.install(f"cutwise[{extras}]", "pandas")
    environment.run("python", scripts / "run_readme.py", ROOT / "README.md", *options)


def check_lowest(environment: Environment, url: str) -> None:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    groups = [settings["project"]["dependencies"]]
    groups += settings["project"]["optional-dependencies"].values()
    oldest = {requirement.replace(">=", "==") for group in groups for requirement in group}
    tools = settings["dependency-groups"]["test"]
    environment.install(f"cutwise @ {url}", *oldest, *OLDEST_FRAMES, *tools)
    # Old releases call what the newest releases of their own dependencies have deprecated.
    tolerant = ["-W", "ignore::DeprecationWarning", "-W", TOLERATED]
    environment.run("pytest", "--quiet", "--numprocesses", "auto", *tolerant, ROOT / "tests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=["wheel", "sdist", "git"])
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="where the files are")
    arguments = parser.parse_args()
    urls = {
        "wheel": lambda: built(arguments.dist, "*.whl"),
        "lowest": lambda: built(arguments.dist, "*.whl"),
        "sdist": lambda: built(arguments.dist, "*.tar.gz"),
        "git": lambda: f"git+{ROOT.as_uri()}",
    }
    if not set(arguments.checks) <= set(urls):
        parser.error(f"the checks are {', '.join(urls)}")
    for name in arguments.checks:
        url, check = urls[name](), check_lowest if name == "lowest" else check_use
        with tempfile.TemporaryDirectory(prefix="cutwise-") as folder:
            check(Environment(Path(folder), with_rust=name in ("sdist", "git")), url)
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
