"""Questions to git that have a harmless answer where there is no git."""

import os
from datetime import date
from pathlib import Path


def git_output(repository: Path, *arguments: str) -> str:
    """Empty if git is missing, or fails."""
    import subprocess

    # A repository's configuration can name a file system monitor, which git would run.
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, cwd=repository, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(done.stdout)


def last_commit_day(top: Path) -> date | None:
    """None unless `top` is itself a checkout."""
    said = git_output(top, "--git-dir=.git", "rev-list", "-1", "--format=%ci", "HEAD", "--")
    return date.fromisoformat(said.splitlines()[-1][:10]) if said else None
