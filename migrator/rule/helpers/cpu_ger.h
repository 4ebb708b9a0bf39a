#include "cpu_matrix.h"

namespace migrate_thc {

template <typename T>
void cpu_ger(int64_t m, int64_t n, T alpha, const T* x, int64_t incx, const T* y, int64_t incy,
             T* a, int64_t lda) {
  cpu_matrix(a, m, n, lda).addr_(cpu_vector(x, m, incx), cpu_vector(y, n, incy), 1, alpha);
}

}  // namespace migrate_thc
