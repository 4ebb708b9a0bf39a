#include "element_offset.h"

namespace migrate_thc {

template <typename T, size_t Rank>
void set_element(const at::Tensor& t, const int64_t (&indices)[Rank], T value) {
  const int64_t offset = element_offset(t, indices);
  if (t.is_cpu() && t.element_size() == sizeof(T)) {
    static_cast<T*>(t.data_ptr())[offset] = value;
    return;
  }
  at::AutoDispatchBelowADInplaceOrView below_autograd;
  t.as_strided({}, {}, t.storage_offset() + offset).fill_(value);
}

}  // namespace migrate_thc
