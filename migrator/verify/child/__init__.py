"""Programs for the interpreter that has PyTorch, which may be old and need not have this package.

Each stands alone, and answers in JSON.
"""
