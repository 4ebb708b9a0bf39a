#include <ATen/ATen.h>

namespace migrate_thc {

// A view of the storage of `t`, which grows if it must. A negative stride is a contiguous one.
inline at::Tensor storage_view(const at::Tensor& t, int64_t offset, at::IntArrayRef sizes,
                               std::vector<int64_t> strides) {
  strides.resize(sizes.size());
  for (size_t d = sizes.size(); d-- > 0;) {
    if (strides[d] >= 0) continue;
    strides[d] = d + 1 == sizes.size() ? 1 : std::max<int64_t>(sizes[d + 1], 1) * strides[d + 1];
  }
  return at::empty({0}, t.options()).set_(t.storage(), offset, sizes, strides);
}

}  // namespace migrate_thc
