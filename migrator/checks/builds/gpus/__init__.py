"""The GPU architectures of a build: those that nvcc rejects go, and those that worked stay."""
