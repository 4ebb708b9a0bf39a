#include <ATen/ATen.h>

namespace migrate_thc {

// Returns X with AX = B, and the LU factors of A.
inline std::tuple<at::Tensor, at::Tensor> solve_with_lu(const at::Tensor& b, const at::Tensor& a) {
  at::Tensor lu, pivots;
  std::tie(lu, pivots) = at::linalg_lu_factor(a);
  const at::Tensor x = at::linalg_lu_solve(lu, pivots, b.dim() == 1 ? b.unsqueeze(1) : b);
  std::vector<int64_t> sizes = x.sizes().vec();
  sizes.back() = a.size(-1);
  return {x, lu.sizes() == sizes ? lu : lu.expand(sizes).mT().contiguous().mT()};
}

}  // namespace migrate_thc
