#include <limits>
#include "PackedAccessor.h"
#include "element_pointer.h"
#include "legacy_dim.h"
#include "may_overlap.h"

namespace migrate_thc {

// A scalar counts as a vector of one element.
template <typename T, int N, typename Index = int,
          template <typename> class Traits = at::DefaultPtrTraits>
PackedAccessor<T, N, Index, Traits> packed_accessor(const at::Tensor& t) {
  TORCH_CHECK(legacy_dim(t) == N, "expected ", N, " dimensions and some elements, got ", t.sizes());
  TORCH_CHECK(static_cast<uint64_t>(strided_reach(t)) <= std::numeric_limits<Index>::max(),
              "the tensor is too large for the index type of its accessor");
  Index sizes[N] = {1}, strides[N] = {1};
  std::copy(t.sizes().begin(), t.sizes().end(), sizes);
  std::copy(t.strides().begin(), t.strides().end(), strides);
  return {element_pointer<T>(t), sizes, strides};
}

}  // namespace migrate_thc
