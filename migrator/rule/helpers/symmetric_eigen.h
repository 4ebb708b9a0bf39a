#include <ATen/ATen.h>

namespace migrate_thc {

// The second result is empty unless the eigenvectors are asked for.
inline std::tuple<at::Tensor, at::Tensor> symmetric_eigen(const at::Tensor& a,
                                                          bool eigenvectors = false,
                                                          bool upper = true) {
  if (eigenvectors) return at::linalg_eigh(a, upper ? "U" : "L");
  return {at::linalg_eigvalsh(a, upper ? "U" : "L"), a.new_empty({0})};
}

}  // namespace migrate_thc
