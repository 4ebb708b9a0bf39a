#include "cpu_matrix.h"

namespace migrate_thc {

template <typename T>
T cpu_dot(int64_t n, const T* x, int64_t incx, const T* y, int64_t incy) {
  return at::dot(cpu_vector(x, n, incx), cpu_vector(y, n, incy)).template item<T>();
}

}  // namespace migrate_thc
