#include <ATen/ATen.h>

namespace migrate_thc {

// The numbers in what was a THLongStorage.
inline at::IntArrayRef listed_sizes(const at::Tensor& sizes) {
  return at::IntArrayRef(sizes.data_ptr<int64_t>(), static_cast<size_t>(sizes.numel()));
}

}  // namespace migrate_thc
