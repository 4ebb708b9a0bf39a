"""The rule catalogue: one TOML file per family, shipped as ``migrator.rules``."""
