"""Kernel launches: their stream, their error check and their device."""
