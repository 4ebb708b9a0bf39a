#include "convolution_grads.h"

namespace migrate_thc {

inline at::Tensor convolution_input_grad(
    at::IntArrayRef input_size, const at::Tensor& grad, const at::Tensor& weight,
    at::IntArrayRef padding, at::IntArrayRef stride, at::IntArrayRef dilation, int64_t groups,
    bool benchmark, bool deterministic, bool allow_tf32 = false) {
  const at::Tensor input = grad.new_empty({1}).expand(input_size);  // only its shape is read
  return std::get<0>(convolution_grads(grad, input, weight, stride, padding, dilation, false, {0},
                                       groups, {true, false, false}, benchmark, deterministic,
                                       allow_tf32));
}

}  // namespace migrate_thc
