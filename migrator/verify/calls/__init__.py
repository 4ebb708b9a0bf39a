"""The calls that a command makes into the built binaries: recorded, probed and compared."""
