#include "signal_dims.h"

namespace migrate_thc {

// The last dimension of the result holds the real and imaginary parts.
inline at::Tensor rfft_as_real(const at::Tensor& x, int64_t ndim, bool normalized = false,
                               bool onesided = true) {
  const char* norm = normalized ? "ortho" : "backward";
  const at::Tensor z = onesided ? at::fft_rfftn(x, c10::nullopt, signal_dims(ndim), norm)
                                : at::fft_fftn(x, c10::nullopt, signal_dims(ndim), norm);
  return at::view_as_real(z.resolve_conj()).contiguous();
}

}  // namespace migrate_thc
