"""Code that TH included once for each element type."""
