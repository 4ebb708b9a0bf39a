#include "from_pairs.h"
#include "signal_dims.h"

namespace migrate_thc {

// With no `signal_sizes`, a one-sided spectrum gives a signal of odd length.
inline at::Tensor irfft_from_real(const at::Tensor& x, int64_t ndim, bool normalized = false,
                                  bool onesided = true, at::IntArrayRef signal_sizes = {}) {
  const at::Tensor z = from_pairs(x);
  std::vector<int64_t> sizes = z.sizes().slice(z.dim() - ndim).vec();
  if (onesided) sizes.back() = 2 * sizes.back() - 1;
  if (!signal_sizes.empty()) sizes = signal_sizes.vec();
  return at::fft_irfftn(z, sizes, signal_dims(ndim), normalized ? "ortho" : "backward").contiguous();
}

}  // namespace migrate_thc
