#include "packed_accessor.h"

namespace migrate_thc {

// Adds or flattens leading dimensions until there are N. It never copies.
template <typename T, int N, typename Index = int,
          template <typename> class Traits = at::DefaultPtrTraits>
PackedAccessor<T, N, Index, Traits> reshaped_accessor(const at::Tensor& t) {
  at::Tensor shaped = t.dim() == 0 ? t.unsqueeze(0) : t;
  while (shaped.dim() < N) shaped = shaped.unsqueeze(0);
  if (shaped.dim() > N) {
    std::vector<int64_t> sizes(shaped.sizes().end() - N, shaped.sizes().end());
    sizes[0] = -1;
    shaped = shaped.view(sizes);
  }
  return packed_accessor<T, N, Index, Traits>(shaped);
}

}  // namespace migrate_thc
