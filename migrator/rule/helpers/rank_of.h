#include <ATen/ATen.h>

namespace migrate_thc {

// at::linalg_matrix_rank would take a lone `symmetric` for the tolerance.
inline at::Tensor rank_of(const at::Tensor& a, bool symmetric) {
  return at::linalg_matrix_rank(a, c10::optional<double>(), c10::optional<double>(), symmetric);
}

inline at::Tensor rank_of(const at::Tensor& a, double tolerance) {
  return at::linalg_matrix_rank(a, tolerance);
}

}  // namespace migrate_thc
