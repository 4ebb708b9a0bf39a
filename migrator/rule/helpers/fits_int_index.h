#include "may_overlap.h"

namespace migrate_thc {

// Whether an int holds the number of elements and the offset of each.
inline bool fits_int_index(const at::Tensor& t) {
  return t.numel() == 0 || (t.numel() < INT32_MAX && strided_reach(t) < INT32_MAX);
}

}  // namespace migrate_thc
