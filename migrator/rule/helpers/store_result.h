#include <ATen/ATen.h>

namespace migrate_thc {

// Resizes `out` in place, so that every holder of it sees the result.
inline void store_result(const at::Tensor& out, const at::Tensor& result) {
  out.resize_(result.sizes()).copy_(result);
}

}  // namespace migrate_thc
