#include "in_element_order.h"

namespace migrate_thc {

// Resizes `out` in place, so that every holder of it sees op(first, others...).
template <typename Op, typename... Operands>
void pointwise(const at::Tensor& out, Op op, const at::Tensor& first, const Operands&... others) {
  if (!out.is_same_size(first)) out.resize_(first.sizes());
  in_element_order(out, op, first, others...);
}

}  // namespace migrate_thc
