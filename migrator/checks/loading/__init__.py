"""What runs while an extension is loaded, and what is destroyed when the process exits."""
