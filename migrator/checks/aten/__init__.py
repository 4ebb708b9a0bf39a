"""Old forms of ATen."""
