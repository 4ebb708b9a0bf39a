"""What an ffi extension compiles."""
