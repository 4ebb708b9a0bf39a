"""Ports the build and the bindings of a `torch.utils.ffi` extension."""
