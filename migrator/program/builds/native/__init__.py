"""What shell scripts and Makefiles would run, and which of their lines count. Nothing is run."""
