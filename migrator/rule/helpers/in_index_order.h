#include "may_overlap.h"

namespace migrate_thc {

// op(out, dim, index, src). Where memory is shared, a slice sees what earlier ones wrote, as in TH.
template <typename Op>
void in_index_order(const at::Tensor& out, int64_t dim, const at::Tensor& index,
                    const at::Tensor& src, Op op) {
  if (!out.is_set_to(src) && !may_overlap(out, src)) return op(out, dim, index, src);
  const int64_t along = index.dim() > 1 ? dim : 0;
  for (int64_t i = 0; i < index.size(along); i++) {
    op(out, dim, index.narrow(along, i, 1), src.narrow(dim, i, 1).clone());
  }
}

}  // namespace migrate_thc
