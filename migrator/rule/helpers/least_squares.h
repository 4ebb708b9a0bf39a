#include <ATen/ATen.h>

namespace migrate_thc {

// For A of m by n, returns max(m, n) rows and the QR or LQ factors of A. The first n rows are the
// solution. The squares of the others add up to the residuals.
inline std::tuple<at::Tensor, at::Tensor> least_squares(const at::Tensor& b, const at::Tensor& a) {
  const int64_t m = a.size(0), n = a.size(1), rank = std::min(m, n);
  const at::Tensor columns = b.dim() == 1 ? b.unsqueeze(1) : b;
  at::Tensor qr, tau;
  std::tie(qr, tau) = at::geqrf(m >= n ? a : a.t());
  const at::Tensor r = qr.narrow(0, 0, rank);
  TORCH_CHECK(r.diagonal().all().item<bool>(), "least squares: A does not have full rank");
  if (m < n) {
    const at::Tensor y = at::linalg_solve_triangular(r.t(), columns, /*upper=*/false);
    return {at::ormqr(qr, tau, at::constant_pad_nd(y, {0, 0, 0, n - m})), qr.contiguous().t()};
  }
  const at::Tensor x = at::ormqr(qr, tau, columns, /*left=*/true, /*transpose=*/true);
  x.narrow(0, 0, n).copy_(at::linalg_solve_triangular(r, x.narrow(0, 0, n), /*upper=*/true));
  return {x, qr};
}

}  // namespace migrate_thc
