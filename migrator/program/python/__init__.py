"""Imports, callers and values across Python files."""
