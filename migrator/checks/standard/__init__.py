"""The C++ language and its standard library."""
