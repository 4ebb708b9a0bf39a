"""Generates the API index from real releases. `make index` runs it; see docs/index.md."""
