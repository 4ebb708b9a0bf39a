"""Findings, fixes and errors: what every layer speaks of."""
