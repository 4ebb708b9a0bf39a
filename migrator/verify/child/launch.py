"""`python launch.py NAME ARGUMENTS` runs a program that imports its siblings. Runs on Python 3.6.

They become a package of their own, so that none hides a module of the user's.
"""

import runpy
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    folder = str(Path(__file__).resolve().parent)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    package = sys.modules["_migrate_thc_programs"] = ModuleType("_migrate_thc_programs")
    package.__path__ = [folder]
    runpy.run_module(f"{package.__name__}.{sys.argv.pop(1)}", run_name="__main__")
