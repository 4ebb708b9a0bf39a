"""Reading Python with libcst, which is imported only when a rule has something to look for."""
