"""Finding source files and reading their bytes."""
