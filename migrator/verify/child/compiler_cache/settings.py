"""What verify/cache/ tells the launcher about this run."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

_PIP_FOLDER = re.compile(r"^.*/(pip-[a-z-]+-\w{8}|tmp\w{8}\.build-temp)(?=/|$)")


class Settings(NamedTuple):
    launchers: str
    stand_ins: Mapping[str, str]
    """The compiler behind each launcher that CC or CXX names."""
    variables: Mapping[str, str | None]
    """What these were before they named launchers."""
    scratch: str
    copy_root: str
    folder: str
    bound: int

    def leave_launchers(self) -> None:
        """So that nvcc, which runs gcc, finds the real one."""
        folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(f for f in folders if f != self.launchers)
        for name, value in self.variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def lasting(self, path: str) -> str:
        """The path, without what differs from one run to the next."""
        for folder, name in reversed(self.renamed_folders()):
            if path.startswith(f"{folder}/"):
                path = name + path.removeprefix(folder)
                break
        return _PIP_FOLDER.sub("<pip>", path)

    def renamed_folders(self) -> list[tuple[str, str]]:
        """What an object calls the temporary folders. As for gcc, the last match counts."""
        return [(self.scratch, "."), *([(self.copy_root, "")] if self.copy_root else [])]
