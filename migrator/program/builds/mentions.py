"""What the build scripts of an extension name: flags, macros and modules."""

from migrator.core.memo import remembered
from migrator.program.extensions import Extension
from migrator.program.project import Project


@remembered
def build_strings(project: Project, extension: Extension) -> str:
    """The texts that its scripts come to, in which to look for a flag or a macro."""
    from migrator.program.builds.model import build_of

    scripts = filter(None, map(project.files.read, extension.scripts))
    builds = ((script, build_of(project.files, script)) for script in scripts)
    return "\n".join(build.strings if build else script.text for script, build in builds)


@remembered
def names_module(project: Project, extension: Extension, module: str) -> bool:
    """Whether that is one of its modules, their package, or the variable that `load` fills."""
    return bool(module) and any(module in binary.known_as for binary in project.binaries(extension))
