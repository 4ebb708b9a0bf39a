#include <ATen/ATen.h>

namespace migrate_thc {

// The forward pass returned two scratch buffers, which the backward pass no longer takes.
inline std::tuple<at::Tensor, at::Tensor, at::Tensor> with_empty_buffers(const at::Tensor& output) {
  return {output, at::empty({0}, output.options()), at::empty({0}, output.options())};
}

}  // namespace migrate_thc
