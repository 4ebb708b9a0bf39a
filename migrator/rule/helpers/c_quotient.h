#include <ATen/ATen.h>

namespace migrate_thc {

// Division as in C: integers are rounded towards zero.
template <typename Divisor>
at::Tensor c_quotient(const at::Tensor& a, const Divisor& b) {
  return a.is_floating_point() ? a.div(b) : a.div(b, "trunc");
}

}  // namespace migrate_thc
