"""Hazards in the layout and element type of tensors."""
