#include "are_integers.h"

namespace migrate_thc {

// `div_out` as it was until PyTorch 1.6: the quotient of two integers is rounded towards zero.
inline at::Tensor divide_out(at::Tensor out, const at::Tensor& a, const at::Tensor& b) {
  return are_integers(a, b) ? at::div_out(out, a, b, "trunc") : at::div_out(out, a, b);
}

}  // namespace migrate_thc
