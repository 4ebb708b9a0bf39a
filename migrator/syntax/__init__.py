"""One reader for each language. None knows more than one file."""
