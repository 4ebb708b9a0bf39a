"""The TOML rules, as data."""
