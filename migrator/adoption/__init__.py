"""Living with the tool: suppressions, a baseline, the scope of a branch, and own rules."""
