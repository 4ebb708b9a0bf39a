#include <ATen/ATen.h>

#if defined(__CUDACC__) || defined(__HIPCC__)
#include <ATen/cuda/detail/TensorInfo.cuh>

namespace migrate_thc {

// ATen's IndexToOffset, where -2 dimensions still stand for a contiguous tensor.
template <typename T, typename Index, int Dims>
struct ElementOffset {
  ElementOffset() = default;
  C10_HOST_DEVICE static Index get(Index i, const at::cuda::detail::TensorInfo<T, Index>& info) {
    return Dims == -2 ? i : at::cuda::detail::IndexToOffset<T, Index, Dims>::get(i, info);
  }
};

}  // namespace migrate_thc
#endif
