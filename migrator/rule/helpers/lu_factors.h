#include <ATen/ATen.h>

namespace migrate_thc {

// The factors are contiguous, which those of at::linalg_lu_factor are not.
inline std::tuple<at::Tensor, at::Tensor> lu_factors(const at::Tensor& a, bool pivot = true) {
  const auto factors = at::linalg_lu_factor(a, pivot);
  return {std::get<0>(factors).contiguous(), std::get<1>(factors)};
}

}  // namespace migrate_thc
