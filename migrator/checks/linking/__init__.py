"""What one binary holds twice."""
