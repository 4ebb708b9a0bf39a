#include <ATen/ATen.h>

namespace migrate_thc {

// One element as a tensor, on any device. The indices are checked, and do not wrap.
inline at::Tensor element_at(at::Tensor t, at::IntArrayRef indices) {
  TORCH_CHECK(t.dim() == static_cast<int64_t>(indices.size()), "tensor must have ",
              indices.size(), " dimension(s)");
  for (int64_t index : indices) {
    TORCH_CHECK(index >= 0, "out of range");
    t = t.select(0, index);
  }
  return t;
}

}  // namespace migrate_thc
