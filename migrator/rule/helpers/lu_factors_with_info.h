#include <ATen/ATen.h>

namespace migrate_thc {

// The factors are contiguous, which those of at::linalg_lu_factor_ex are not.
inline std::tuple<at::Tensor, at::Tensor, at::Tensor> lu_factors_with_info(const at::Tensor& a,
                                                                           bool pivot = true) {
  const auto factors = at::linalg_lu_factor_ex(a, pivot);
  return {std::get<0>(factors).contiguous(), std::get<1>(factors), std::get<2>(factors)};
}

}  // namespace migrate_thc
