#include <ATen/ATen.h>

namespace migrate_thc {

// For a real matrix, each eigenvalue is a row of its real and imaginary parts. The two columns of
// a conjugate pair hold the real and imaginary parts of the first one's eigenvector.
inline std::tuple<at::Tensor, at::Tensor> eigen_as_real(const at::Tensor& a,
                                                        bool eigenvectors = false) {
  at::Tensor values, vectors = a.new_empty({0});
  if (eigenvectors) {
    std::tie(values, vectors) = at::linalg_eig(a);
  } else {
    values = at::linalg_eigvals(a);
  }
  if (a.is_complex()) return {values, vectors};
  if (eigenvectors) {
    const at::Tensor rows = vectors.t(), is_second = at::imag(values).lt(0).unsqueeze(1);
    vectors = at::where(is_second, -at::imag(rows), at::real(rows)).contiguous().t();
  }
  return {at::view_as_real(values), vectors};
}

}  // namespace migrate_thc
