#include <ATen/ATen.h>

namespace migrate_thc {

template <typename Other>
bool are_integers(const at::Tensor& a, const Other& b) {
  return at::isIntegralType(at::result_type(a, b), /*includeBool=*/true);
}

}  // namespace migrate_thc
