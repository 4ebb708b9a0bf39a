#include "element_offset.h"

namespace migrate_thc {

// On a GPU this waits for the stream.
template <typename T, size_t Rank>
T get_element(const at::Tensor& t, const int64_t (&indices)[Rank]) {
  const int64_t offset = element_offset(t, indices);
  if (t.is_cpu() && t.element_size() == sizeof(T)) return static_cast<T*>(t.data_ptr())[offset];
  at::AutoDispatchBelowADInplaceOrView below_autograd;
  return t.as_strided({}, {}, t.storage_offset() + offset).item<T>();
}

}  // namespace migrate_thc
