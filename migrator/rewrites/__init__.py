"""Rules that need logic. Each function is named by its entry in the catalogue."""
