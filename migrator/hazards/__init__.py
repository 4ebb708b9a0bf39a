"""Faults that a clean build hides. These rules run once the rewrites are done."""
