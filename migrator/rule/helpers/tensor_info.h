#include "element_pointer.h"

#if defined(__CUDACC__) || defined(__HIPCC__)
#include <ATen/cuda/detail/TensorInfo.cuh>

namespace migrate_thc {

// Unlike in ATen's getTensorInfo, a scalar counts as a vector of one element.
template <typename T, typename Index>
at::cuda::detail::TensorInfo<T, Index> tensor_info(const at::Tensor& t) {
  TORCH_CHECK(t.dim() < MAX_TENSORINFO_DIMS, "the tensor has too many dimensions");
  Index sizes[MAX_TENSORINFO_DIMS] = {1}, strides[MAX_TENSORINFO_DIMS] = {1};
  std::copy(t.sizes().begin(), t.sizes().end(), sizes);
  std::copy(t.strides().begin(), t.strides().end(), strides);
  return {element_pointer<T>(t), std::max<int>(t.dim(), 1), sizes, strides};
}

}  // namespace migrate_thc
#endif
