#include <ATen/ATen.h>

namespace migrate_thc {

// `b` is a batch of matrices, or of vectors.
inline at::Tensor solve_from_lu(const at::Tensor& b, const at::Tensor& lu,
                                const at::Tensor& pivots) {
  if (b.dim() == lu.dim()) return at::linalg_lu_solve(lu, pivots, b).contiguous();
  return at::linalg_lu_solve(lu, pivots, b.unsqueeze(-1)).squeeze(-1).contiguous();
}

}  // namespace migrate_thc
