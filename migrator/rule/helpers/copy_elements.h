#include "in_element_order.h"

namespace migrate_thc {

// Between any two shapes with as many elements.
inline void copy_elements(const at::Tensor& to, const at::Tensor& from) {
  in_element_order(to, [](const at::Tensor& t) { return t; }, from);
}

}  // namespace migrate_thc
