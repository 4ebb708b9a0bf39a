#include <ATen/ATen.h>

struct __half;

namespace migrate_thc {

// ATen's own spelling of an element type.
template <typename T> struct stored_as { using type = T; };
template <typename T> struct stored_as<const T> : stored_as<T> {};
template <> struct stored_as<::__half> { using type = at::Half; };
template <> struct stored_as<char> { using type = int8_t; };
template <> struct stored_as<long long> { using type = int64_t; };

template <typename T>
T* element_pointer(const at::Tensor& t) {
  return reinterpret_cast<T*>(t.data_ptr<typename stored_as<T>::type>());
}

}  // namespace migrate_thc
