"""Does what the first use of a module that calls `load` does, and no more of the module."""

from __future__ import annotations

import ast
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from .builds import Builds, intercept_load
from .startup import current_job


def _run_loader(job: dict[str, Any], builds: Builds) -> None:
    """Runs a module as far as its last `load`, then the loads that it had put off."""
    script = Path(job["script"])
    packages = []
    for folder in script.parents:
        if not (folder / "__init__.py").is_file():
            break
        packages.append(folder)
    packages = packages[::-1] or [script.parent]
    sys.path.insert(1, str(packages[0].parent))
    names = [folder.name.replace(".", "_") for folder in packages]
    package = ".".join(names)
    tree = ast.parse(script.read_bytes(), str(script))
    del tree.body[job["statements"] :]
    code = compile(tree, str(script), "exec", dont_inherit=True)
    name = package if script.stem == "__init__" else f"{package}.{script.stem}"
    namespace = {"__name__": name, "__file__": str(script), "__package__": package}

    # Empty packages at first: the real ones tend to import a whole research project.
    shells = {".".join(names[: depth + 1]): folder for depth, folder in enumerate(packages)}
    shells = {name: folder for name, folder in shells.items() if name not in sys.modules}
    for shell, folder in shells.items():
        sys.modules[shell] = ModuleType(shell)
        sys.modules[shell].__path__ = [str(folder)]
    try:
        exec(code, namespace)
    except ImportError as error:
        if error.name not in shells:
            raise
        for shell in shells:
            del sys.modules[shell]
        exec(code, namespace)

    def run(steps: list[tuple[int, str]]) -> None:
        for line, step in steps:
            exec(compile("\n" * (line - 1) + step, str(script), "exec"), namespace)

    if not builds.requested:
        run(job["calls"])
        # A `load` that the module passed over is a fallback, if another script built its sources.
        job["covered"] = job["built"]
        run(job["branches"])


def main() -> None:
    job = current_job()
    builds = Builds(job)
    intercept_load(builds, import_module("torch.utils.cpp_extension"))
    # The program that imports the module may start in any folder up to the project's root.
    sys.path += job["search_path"]
    sys.argv = [Path(job["script"]).name]
    try:
        _run_loader(job, builds)
    finally:
        builds.wait()


if __name__ == "__main__":
    main()
