"""Runs in place of a compiler, once for each file. It uses only the standard library, to start
quickly, and runs under the tool's own interpreter.
"""
