#include <ATen/ATen.h>

namespace migrate_thc {

// R is contiguous, which that of at::linalg_qr is not.
inline std::tuple<at::Tensor, at::Tensor> qr_factors(const at::Tensor& a, bool some = true) {
  const auto factors = at::linalg_qr(a, some ? "reduced" : "complete");
  return {std::get<0>(factors), std::get<1>(factors).contiguous()};
}

}  // namespace migrate_thc
