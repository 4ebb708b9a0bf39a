"""What keeps a file from being ported at all."""
