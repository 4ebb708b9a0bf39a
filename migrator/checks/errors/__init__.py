"""Error macros and assertions."""
