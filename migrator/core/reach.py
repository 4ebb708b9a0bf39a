"""Apart from verification.py, which a run that builds nothing does not load."""

from migrator.core.enums import StrEnum


class Reach(StrEnum):
    """How far a run's checks got without a failure. Each step includes those before it."""

    READ = "read"
    BUILT = "built"
    IMPORTED = "imported"
    RUN = "run"
    COMPARED = "compared"
