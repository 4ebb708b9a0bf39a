#include "blas_transposes.h"
#include "cpu_matrix.h"

namespace migrate_thc {

template <typename T>
void cpu_gemv(char trans, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
              int64_t incx, T beta, T* y, int64_t incy) {
  const at::Tensor stored = cpu_matrix(a, m, n, lda);
  const at::Tensor matrix = blas_transposes(trans) ? stored.t() : stored;
  cpu_vector(y, matrix.size(0), incy).addmv_(matrix, cpu_vector(x, matrix.size(1), incx), beta, alpha);
}

}  // namespace migrate_thc
