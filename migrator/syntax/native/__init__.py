"""CMake, make and shell."""
