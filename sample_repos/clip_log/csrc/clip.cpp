#include <torch/extension.h>

#include "events.h"

at::Tensor clip(const at::Tensor& values, double limit) {
  report_clipped(values.abs().gt(limit).sum().item<int64_t>());
  return values.clamp(-limit, limit);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("clip", &clip);
  m.def("clipped_so_far", &clipped_so_far);
}
