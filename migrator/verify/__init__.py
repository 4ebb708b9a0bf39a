"""`--verify`: builds and imports the result in a temporary copy, by running its own scripts."""
