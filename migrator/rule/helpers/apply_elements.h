#include "apply_grid.h"
#include "fits_int_index.h"
#include "may_overlap.h"
#include "tensor_info.h"

#if defined(__CUDACC__) || defined(__HIPCC__)
#include <c10/cuda/CUDAGuard.h>
#include <numeric>

namespace migrate_thc {

template <typename T, typename Index>
__device__ T* nth_element_of(const at::cuda::detail::TensorInfo<T, Index>& info, Index i) {
  if (info.dims == 1) return info.data + i * info.strides[0];
  return info.data + at::cuda::detail::IndexToOffset<T, Index, -1>::get(i, info);
}

template <typename Op, typename Index, typename... T>
__global__ void __launch_bounds__(512)
elements_kernel(Op op, Index count, at::cuda::detail::TensorInfo<T, Index>... infos) {
  const Index step = Index(gridDim.x) * blockDim.x;
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += step) {
    op(nth_element_of(infos, i)...);
  }
}

template <typename T, typename Index>
at::cuda::detail::TensorInfo<T, Index> collapsed_info(const at::Tensor& t) {
  auto info = tensor_info<T, Index>(t);
  info.collapseDims();
  return info;
}

template <typename Index, typename... T, typename Op, size_t... I>
void launch_elements(const std::vector<at::Tensor>& tensors, const Op& op, std::index_sequence<I...>) {
  const Index count = tensors[0].numel();
  dim3 grid;
  apply_grid(count, grid);
  elements_kernel<Op, Index, T...><<<grid, 512, 0, c10::cuda::getCurrentCUDAStream()>>>(
      op, count, collapsed_info<T, Index>(tensors[I])...);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

template <typename... T, typename Op>
void visit_elements(std::vector<at::Tensor> tensors, const Op& op) {
  const at::Tensor first = tensors[0];
  bool is_small = true, is_one_shape = true;
  for (const at::Tensor& t : tensors) {
    is_small = is_small && fits_int_index(t);
    is_one_shape = is_one_shape && t.sizes() == first.sizes();
  }
  if (is_one_shape && !first.is_contiguous()) {  // so that neighbouring threads touch neighbours
    std::vector<int64_t> order(first.dim());
    std::iota(order.begin(), order.end(), 0);
    auto is_outer = [&](int64_t a, int64_t b) { return first.stride(a) > first.stride(b); };
    std::stable_sort(order.begin(), order.end(), is_outer);
    for (at::Tensor& t : tensors) t = t.permute(order);
  }
  if (is_small) {
    launch_elements<uint32_t, T...>(tensors, op, std::index_sequence_for<T...>());
  } else {
    launch_elements<uint64_t, T...>(tensors, op, std::index_sequence_for<T...>());
  }
}

struct assign_element {
  template <typename T>
  __device__ void operator()(T* to, const T* from) const { *to = *from; }
};

// An operand of apply_elements. One that is written, and whose elements may share an address,
// is worked on in a copy, so that no address is updated twice.
template <typename T>
struct ElementOperand {
  at::Tensor given;
  bool is_written;

  at::Tensor working() const { return is_written && may_overlap(given) ? given.contiguous() : given; }
  int store(const at::Tensor& worked) const {
    using Plain = std::remove_const_t<T>;
    if (!worked.is_same(given)) visit_elements<Plain, Plain>({given, worked}, assign_element());
    return 0;
  }
};

template <typename Op, typename... T>
bool apply_to_operands(const Op& op, const ElementOperand<T>&... operands) {
  const std::vector<at::Tensor> given{operands.given...};
  for (const at::Tensor& t : given) {
    if (t.numel() != given[0].numel() || t.dim() >= MAX_TENSORINFO_DIMS) return false;
  }
  if (given[0].numel() == 0) return true;
  for (const at::Tensor& t : given) TORCH_CHECK(t.is_cuda(), "expected a CUDA tensor");
  const c10::cuda::CUDAGuard device_guard(given[0].device());
  const std::vector<at::Tensor> working{operands.working()...};
  visit_elements<T...>(working, op);
  size_t i = 0;
  (void)std::initializer_list<int>{operands.store(working[i++])...};
  return true;
}

// Calls op with pointers to the n-th element of each tensor, on the current stream. The shapes may
// differ. False, with nothing done, if the counts do or a tensor has too many dimensions.
template <typename A, typename Op>
bool apply_elements(const at::Tensor& a, const Op& op, bool writes_a = true) {
  return apply_to_operands(op, ElementOperand<A>{a, writes_a});
}

template <typename A, typename B, typename Op>
bool apply_elements(const at::Tensor& a, const at::Tensor& b, const Op& op, bool writes_a = true,
                    bool writes_b = false) {
  return apply_to_operands(op, ElementOperand<A>{a, writes_a}, ElementOperand<B>{b, writes_b});
}

template <typename A, typename B, typename C, typename Op>
bool apply_elements(const at::Tensor& a, const at::Tensor& b, const at::Tensor& c, const Op& op,
                    bool writes_a = true, bool writes_b = false, bool writes_c = false) {
  return apply_to_operands(op, ElementOperand<A>{a, writes_a}, ElementOperand<B>{b, writes_b},
                           ElementOperand<C>{c, writes_c});
}

}  // namespace migrate_thc
#endif
