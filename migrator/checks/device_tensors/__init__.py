"""What THC gave a kernel to address a strided tensor with."""
