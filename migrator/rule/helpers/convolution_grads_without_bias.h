#include "convolution_grads.h"

namespace migrate_thc {

inline std::tuple<at::Tensor, at::Tensor> convolution_grads_without_bias(
    const at::Tensor& grad, const at::Tensor& input, const at::Tensor& weight,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
    at::IntArrayRef output_padding, int64_t groups, std::array<bool, 2> mask,
    bool benchmark = false, bool deterministic = false, bool allow_tf32 = false) {
  const auto grads =
      convolution_grads(grad, input, weight, stride, padding, dilation, transposed, output_padding,
                        groups, {mask[0], mask[1], false}, benchmark, deterministic, allow_tf32);
  return {std::get<0>(grads), std::get<1>(grads)};
}

}  // namespace migrate_thc
