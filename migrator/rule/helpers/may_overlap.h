#include <ATen/ATen.h>

namespace migrate_thc {

// How far the dimensions with a stride of at most `stride` reach, leaving out the one `besides`.
inline int64_t strided_reach(const at::Tensor& t, int64_t stride = INT64_MAX, int64_t besides = -1) {
  int64_t reach = 0;
  for (int64_t d = 0; d < t.dim(); d++) {
    if (d != besides && t.stride(d) <= stride) reach += (t.size(d) - 1) * t.stride(d);
  }
  return reach;
}

// Whether two elements of `t` may lie at one address, as in an expanded tensor.
inline bool may_overlap(const at::Tensor& t) {
  for (int64_t d = 0; d < t.dim() && !t.is_contiguous(); d++) {
    if (t.size(d) > 1 && strided_reach(t, t.stride(d), d) >= t.stride(d)) return true;
  }
  return false;
}

// Whether an element of `a` may lie where another one of `b` does.
inline bool may_overlap(const at::Tensor& a, const at::Tensor& b) {
  return a.is_alias_of(b) && !a.is_set_to(b) &&
         a.storage_offset() <= b.storage_offset() + strided_reach(b) &&
         b.storage_offset() <= a.storage_offset() + strided_reach(a);
}

}  // namespace migrate_thc
