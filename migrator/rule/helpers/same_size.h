#include <ATen/ATen.h>

namespace migrate_thc {

// Up to PyTorch 0.4 all empty tensors had one shape.
inline bool same_size(const at::Tensor& a, const at::Tensor& b) {
  return a.sizes() == b.sizes() || (a.numel() == 0 && b.numel() == 0);
}

}  // namespace migrate_thc
