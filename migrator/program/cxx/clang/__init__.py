"""libclang, kept in a worker process because it can crash or hang."""
