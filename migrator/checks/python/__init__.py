"""The Python around an extension."""
