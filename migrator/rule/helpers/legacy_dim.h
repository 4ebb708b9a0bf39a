#include <ATen/ATen.h>

namespace migrate_thc {

// As TH counted: an empty tensor has no dimensions, and any other has at least one.
inline int legacy_dim(const at::Tensor& t) {
  return t.numel() == 0 ? 0 : t.dim() == 0 ? 1 : static_cast<int>(t.dim());
}

}  // namespace migrate_thc
