"""How the bindings that a port wrote are known in later runs."""

from migrator.syntax.cxx.unit import Unit

BANNER = "// Python bindings, first written by migrate-thc"


def is_bindings(unit: Unit) -> bool:
    return unit.text.startswith(BANNER)
