"""Tensor arithmetic that still compiles, and gives other values or another dtype."""
