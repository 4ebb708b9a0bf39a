"""CMake, make and shell: one reader for each, which all give the same kind of statement.

No tree-sitter grammar serves. That of make rejects plain rules such as `%: Makefile`, that of bash
cuts `$folder/$name.o` into two words without an error, and that of CMake has no wheels.
"""
