"""What the C++ and CUDA text means: sites, scopes, macros, types and includes."""
