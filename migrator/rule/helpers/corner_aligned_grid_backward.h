#include <ATen/ATen.h>

namespace migrate_thc {

// Along a dimension of size 1, the one point is at -1. at::affine_grid_generator puts it at 0.
inline at::Tensor corner_aligned_grid_backward(const at::Tensor& grad, at::IntArrayRef size) {
  const at::Tensor result = at::affine_grid_generator_backward(grad, size, /*align_corners=*/true);
  for (size_t axis = 0; axis + 2 < size.size(); ++axis) {
    if (size[size.size() - 1 - axis] == 1) result.select(2, axis).sub_(result.select(2, -1));
  }
  return result;
}

}  // namespace migrate_thc
