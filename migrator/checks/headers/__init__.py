"""Removed and moved headers, and their macros."""
