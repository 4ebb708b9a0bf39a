#include "are_integers.h"

namespace migrate_thc {

// Division as it was until PyTorch 1.6: the quotient of two integers is rounded towards zero.
template <typename Divisor>
at::Tensor divide(const at::Tensor& a, const Divisor& b) {
  return are_integers(a, b) ? a.div(b, "trunc") : a.div(b);
}

inline at::Tensor divide(const at::Scalar& a, const at::Tensor& b) {
  return are_integers(b, b) ? at::full_like(b, a).div_(b, "trunc") : a / b;
}

}  // namespace migrate_thc
