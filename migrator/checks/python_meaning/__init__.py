"""Python that still runs, or looks as if it did, and no longer computes what it did."""
