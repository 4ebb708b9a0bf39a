#include <ATen/ATen.h>

namespace migrate_thc {

// Unlike at::view_as_complex, this takes any strides and offset.
inline at::Tensor from_pairs(const at::Tensor& pairs) {
  TORCH_CHECK(pairs.size(-1) == 2, "the last dimension must hold a real and an imaginary part");
  return at::complex(pairs.select(-1, 0), pairs.select(-1, 1));
}

}  // namespace migrate_thc
