"""Build scripts: setup.py, `cpp_extension.load` calls, and CMake, make and shell files."""
