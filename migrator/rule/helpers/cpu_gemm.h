#include "blas_transposes.h"
#include "cpu_matrix.h"

namespace migrate_thc {

template <typename T>
void cpu_gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha, const T* a,
              int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  cpu_matrix(c, m, n, ldc).addmm_(
      blas_transposes(transa) ? cpu_matrix(a, k, m, lda).t() : cpu_matrix(a, m, k, lda),
      blas_transposes(transb) ? cpu_matrix(b, n, k, ldb).t() : cpu_matrix(b, k, n, ldb),
      beta, alpha);
}

}  // namespace migrate_thc
