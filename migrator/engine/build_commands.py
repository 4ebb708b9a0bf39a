"""The commands that build what a run changed."""

import shlex
from collections.abc import Sequence

from migrator.core.findings import FileChange
from migrator.core.paths import shown
from migrator.engine.records import Plan
from migrator.program.extensions import Extension

# Without --use-pep517, pip before 25.3 runs `setup.py develop`, which isolates the build.
_INSTALL = "python -m pip install --no-build-isolation --use-pep517"


def build_commands(plan: Plan, changes: Sequence[FileChange]) -> tuple[str, ...]:
    commands, texts = set(), {path: script.text for path, script in plan.workspace.scripts.items()}
    for extension in {plan.workspace.extensions[change.location] for change in changes}:
        if extension.script is None:
            continue
        setup = texts.get(extension.root / "setup.py", "")
        in_place = [path for path in extension.scripts if "script_args" in texts.get(path, "")]
        for path in in_place:
            if path.name != "setup.py" and path.name not in setup:
                commands.add(f"python {shlex.quote(shown(path))}")
        if extension.script.name == "setup.py":
            folder = shown(extension.root)
            # pip takes a bare name for a package on PyPI.
            folder = folder if folder.startswith((".", "/")) else f"./{folder}"
            editable = " -e" if _has_room_in_place(plan, extension) else ""
            commands.add(f"{_INSTALL}{editable} {shlex.quote(folder)}")
        elif not in_place:
            commands.add(
                f"# {shlex.quote(shown(extension.script))} builds it when it is first used"
            )
    return tuple(sorted(commands))


def _has_room_in_place(plan: Plan, extension: Extension) -> bool:
    """An editable install puts each binary into its package's folder, and makes none."""
    if plan.as_read is None or plan.errors or "package_dir" in extension.script_text:
        return True
    binaries = (b for b in plan.as_read.binaries(extension) if b.kind.is_extension)
    packages = (name.split(".")[:-1] for binary in binaries for name in binary.names)
    folders = (extension.root.joinpath(*p) for p in packages if all(map(str.isidentifier, p)))
    created = {path.parent for path in plan.workspace.documents}
    return all(folder in created or folder.is_dir() for folder in folders)
