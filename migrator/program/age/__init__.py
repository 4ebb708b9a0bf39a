"""The evidence of which PyTorch the code was written for."""
