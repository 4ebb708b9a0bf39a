"""What a script's search for its sources, such as `glob("src/*")`, would make of a new file."""

from fnmatch import fnmatchcase
from pathlib import Path

from migrator.core.memo import remembered
from migrator.program.builds.model import BuildModel, builds_of
from migrator.program.extensions import Extension
from migrator.program.project import Project


@remembered
def would_compile(project: Project, extension: Extension, path: Path) -> bool:
    # The script may filter what it finds, so it is evaluated again with the file in place.
    return any(
        BuildModel(build.tree, project.files.with_file(path)).compiles(path)
        for user in project.with_borrowers(extension)
        for build in builds_of(project.files, user.scripts)
        if _searches_for(build, path.name) and not _has_unknown_filter(build, path)
    )


def _has_unknown_filter(build: BuildModel, path: Path) -> bool:
    """It seems to compile a script or a header of that folder already, which no build survives."""
    listed = (source.path for binary in build.binaries for source in binary.sources if source.path)
    return any(s.parent == path.parent and s.suffix in (".py", path.suffix) for s in listed)


def _searches_for(build: BuildModel, name: str) -> bool:
    found = (source for binary in build.binaries for source in binary.paths("sources", dead=True))
    return any(fnmatchcase(name, source.item.pattern.rpartition("/")[2]) for source in found)
