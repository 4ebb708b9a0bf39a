#include <ATen/ATen.h>

namespace migrate_thc {

// Without cuDNN. Unlike the slow_conv operators, this takes one number for all dimensions.
inline at::Tensor plain_convolution(const at::Tensor& input, const at::Tensor& weight,
                                    at::IntArrayRef /*kernel_size*/,
                                    const c10::optional<at::Tensor>& bias = c10::nullopt,
                                    at::IntArrayRef stride = 1, at::IntArrayRef padding = 0,
                                    at::IntArrayRef dilation = 1, int64_t groups = 1) {
  return at::_convolution(input, weight, bias, stride, padding, dilation, /*transposed=*/false, {0},
                          groups, false, false, /*cudnn_enabled=*/false, /*allow_tf32=*/false);
}

}  // namespace migrate_thc
