"""What newer CUDA toolkits and C++ standards reject, whatever the version of PyTorch."""
