"""Hazards of events, generators and kernel parameters."""
