"""The user's own rules."""
