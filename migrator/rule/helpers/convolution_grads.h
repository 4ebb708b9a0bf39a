#include "CudnnFlagsGuard.h"

namespace migrate_thc {

// The gradients of the input, the weight and the bias. Those that `mask` leaves out are undefined.
inline std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_grads(
    const at::Tensor& grad, const at::Tensor& input, const at::Tensor& weight,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
    at::IntArrayRef output_padding, int64_t groups, std::array<bool, 3> mask,
    bool benchmark = false, bool deterministic = false, bool allow_tf32 = false) {
  c10::optional<CudnnFlagsGuard> guard;
  if (grad.is_cuda()) guard.emplace(benchmark, deterministic, allow_tf32);
  const std::vector<int64_t> bias_sizes{grad.size(1)};
  auto grads = at::convolution_backward(grad, input, weight, bias_sizes, stride, padding, dilation,
                                        transposed, output_padding, groups, mask);
  // Some backends compute these two together.
  if (!mask[1]) std::get<1>(grads).reset();
  if (!mask[2]) std::get<2>(grads).reset();
  return grads;
}

}  // namespace migrate_thc
