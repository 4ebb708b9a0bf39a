#include <ATen/ATen.h>

namespace migrate_thc {

// A real signal is not padded, and the last dimension holds the real and imaginary parts.
inline at::Tensor stft_as_real(const at::Tensor& x, int64_t n_fft,
                               c10::optional<int64_t> hop_length = c10::nullopt,
                               c10::optional<int64_t> win_length = c10::nullopt,
                               const c10::optional<at::Tensor>& window = c10::nullopt,
                               c10::optional<bool> normalized = c10::nullopt,
                               c10::optional<bool> onesided = c10::nullopt) {
  const bool is_complex = x.is_complex() || (window && window->defined() && window->is_complex());
  // A complex signal gets what at::stft gives it, which pads unless `normalized` is passed.
  const bool center = is_complex && !normalized.has_value();
  const at::Tensor z = at::stft(x, n_fft, hop_length, win_length, window, center, "reflect",
                                normalized.value_or(false), onesided, /*return_complex=*/true);
  return is_complex ? z : at::view_as_real(z);
}

}  // namespace migrate_thc
