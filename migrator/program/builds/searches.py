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
        for build in builds_of(project.files, extension.scripts)
        if _searches_for(build, path.name)
    )


def _searches_for(build: BuildModel, name: str) -> bool:
    found = (source for binary in build.binaries for source in binary.paths("sources", dead=True))
    return any(fnmatchcase(name, source.item.pattern.rpartition("/")[2]) for source in found)
