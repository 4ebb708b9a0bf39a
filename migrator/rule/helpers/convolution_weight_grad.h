#include "convolution_grads.h"

namespace migrate_thc {

inline at::Tensor convolution_weight_grad(
    at::IntArrayRef weight_size, const at::Tensor& grad, const at::Tensor& input,
    at::IntArrayRef padding, at::IntArrayRef stride, at::IntArrayRef dilation, int64_t groups,
    bool benchmark, bool deterministic, bool allow_tf32 = false) {
  const at::Tensor weight = grad.new_empty({1}).expand(weight_size);  // only its shape is read
  return std::get<1>(convolution_grads(grad, input, weight, stride, padding, dilation, false, {0},
                                       groups, {false, true, false}, benchmark, deterministic,
                                       allow_tf32));
}

}  // namespace migrate_thc
