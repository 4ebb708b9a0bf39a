"""Names, types and calls across C++ files."""
