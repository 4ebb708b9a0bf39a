"""What THC and THCUNN gave to the kernels of others."""
