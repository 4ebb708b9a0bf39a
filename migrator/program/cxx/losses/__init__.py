"""What the code uses that an earlier release accepted and the target does not, by the API index."""
