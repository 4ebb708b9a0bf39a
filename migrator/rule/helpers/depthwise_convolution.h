#include "plain_convolution.h"

namespace migrate_thc {

inline at::Tensor depthwise_convolution(const at::Tensor& input, const at::Tensor& weight,
                                        at::IntArrayRef kernel_size,
                                        const c10::optional<at::Tensor>& bias = c10::nullopt,
                                        at::IntArrayRef stride = 1, at::IntArrayRef padding = 0,
                                        at::IntArrayRef dilation = 1) {
  return plain_convolution(input, weight, kernel_size, bias, stride, padding, dilation,
                           /*groups=*/input.size(1));
}

}  // namespace migrate_thc
