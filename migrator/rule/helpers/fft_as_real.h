#include "from_pairs.h"
#include "signal_dims.h"

namespace migrate_thc {

inline at::Tensor fft_as_real(const at::Tensor& x, int64_t ndim, bool normalized = false) {
  const char* norm = normalized ? "ortho" : "backward";
  const at::Tensor z = at::fft_fftn(from_pairs(x), c10::nullopt, signal_dims(ndim), norm);
  return at::view_as_real(z).contiguous();
}

}  // namespace migrate_thc
