"""Which kind of element a tensor has, and how that differs between releases."""
