"""What the files are together: builds, target, includes, types, entry points and callers."""
