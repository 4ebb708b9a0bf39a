#include <ATen/ATen.h>

namespace migrate_thc {

// Up to PyTorch 0.4 a shape ended at the first size that was not positive.
inline at::DimVector legacy_sizes(at::IntArrayRef sizes) {
  size_t count = 0;
  while (count < sizes.size() && sizes[count] > 0) count++;
  return count ? at::DimVector(sizes.begin(), sizes.begin() + count) : at::DimVector(1, 0);
}

}  // namespace migrate_thc
