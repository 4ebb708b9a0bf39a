#include "are_integers.h"

namespace migrate_thc {

// `a /= b` as it was until PyTorch 1.6: the quotient of two integers is rounded towards zero.
template <typename Divisor>
at::Tensor divide_(const at::Tensor& a, const Divisor& b) {
  return are_integers(a, b) ? a.div_(b, "trunc") : a.div_(b);
}

}  // namespace migrate_thc
