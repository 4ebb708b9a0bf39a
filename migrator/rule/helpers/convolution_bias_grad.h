#include <ATen/ATen.h>

namespace migrate_thc {

inline at::Tensor convolution_bias_grad(const at::Tensor& grad) {
  return grad.flatten(2).sum(at::IntArrayRef{0, 2});
}

}  // namespace migrate_thc
