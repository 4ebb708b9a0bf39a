#include <ATen/ATen.h>

namespace migrate_thc {

// `to` as it was until PyTorch 1.4: a contiguous copy, or the tensor itself if nothing changes.
template <typename... Arguments>
at::Tensor converted(const at::Tensor& tensor, const Arguments&... arguments) {
  const at::Tensor result = tensor.to(arguments...);
  return result.is_same(tensor) ? result : result.contiguous();
}

}  // namespace migrate_thc
