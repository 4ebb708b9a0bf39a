"""After the build: import the project's own modules that reach an extension."""
