"""Whether measuring a kernel's parameters can find anything."""

from migrator.rule.site import File
from migrator.syntax.cxx.launches import OPENS_LAUNCH
from migrator.syntax.cxx.unit import Unit


def may_launch_kernels(file: File) -> bool:
    unit = file.unit
    may_launch = unit.path.suffix == ".cu" or has_kernels(unit) or OPENS_LAUNCH.search(unit.text)
    return bool(may_launch) and file.project.sees(unit, has_kernels)


def has_kernels(unit: Unit) -> bool:
    return "__global__" in unit.words
