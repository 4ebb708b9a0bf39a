"""Makes the files that this run turns from C into C++ compile, and mean what they did."""
