#include <ATen/ATen.h>

namespace migrate_thc {

// Along a dimension of size 1, the one point is at -1. at::affine_grid_generator puts it at 0.
inline at::Tensor corner_aligned_grid(at::Tensor theta, at::IntArrayRef size) {
  for (size_t axis = 0; axis + 2 < size.size(); ++axis) {
    if (size[size.size() - 1 - axis] != 1) continue;
    theta = theta.clone();
    theta.select(2, -1).sub_(theta.select(2, axis));
  }
  return at::affine_grid_generator(theta, size, /*align_corners=*/true);
}

}  // namespace migrate_thc
