#include <ATen/ATen.h>

namespace migrate_thc {

// The place of one element, counted from the first. The indices are checked, and do not wrap.
template <size_t Rank>
int64_t element_offset(const at::Tensor& t, const int64_t (&indices)[Rank]) {
  const at::IntArrayRef sizes = t.sizes(), strides = t.strides();
  if (Rank == 1 && sizes.empty() && indices[0] == 0) return 0;  // to TH a scalar was a vector
  TORCH_CHECK(sizes.size() == Rank, "tensor must have ", Rank, " dimension(s)");
  int64_t offset = 0;
  for (size_t d = 0; d < Rank; d++) {
    TORCH_CHECK(indices[d] >= 0 && indices[d] < sizes[d], "out of range");
    offset += indices[d] * strides[d];
  }
  return offset;
}

}  // namespace migrate_thc
