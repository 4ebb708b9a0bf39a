"""What the target has lost of the Python names that a file uses, by the API index."""
