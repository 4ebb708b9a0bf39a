"""An abstract interpreter of Python build scripts. It runs nothing, and never guesses."""
