"""Python's tests of what is installed, and their outcome for one set of releases."""
