#include <ATen/ATen.h>

namespace migrate_thc {

// Views of BLAS operands. A matrix is column-major, and `rows` and `columns` are its stored shape.
template <typename T>
at::Tensor cpu_matrix(const T* data, int64_t rows, int64_t columns, int64_t ld) {
  return at::from_blob(const_cast<T*>(data), {rows, columns}, {1, columns > 1 ? ld : rows},
                       at::dtype<T>());
}

template <typename T>
at::Tensor cpu_vector(const T* data, int64_t n, int64_t increment) {
  return at::from_blob(const_cast<T*>(data), {n}, {n > 1 ? increment : 1}, at::dtype<T>());
}

}  // namespace migrate_thc
