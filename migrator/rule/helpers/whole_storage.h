#include <ATen/ATen.h>

namespace migrate_thc {

// All of the memory that `t` is a view of, as one row.
inline at::Tensor whole_storage(const at::Tensor& t) {
  return at::empty({0}, t.options()).set_(t.storage());
}

}  // namespace migrate_thc
