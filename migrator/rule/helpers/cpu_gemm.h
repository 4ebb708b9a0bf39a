#include "blas_transposes.h"
#include "cpu_matrix.h"

namespace migrate_thc {

// The factors may be const or not, so that this also fits a pointer to TH's function.
template <typename T, typename A = T, typename B = T>
void cpu_gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha, A* a,
              int64_t lda, B* b, int64_t ldb, T beta, T* c, int64_t ldc) {
  cpu_matrix(c, m, n, ldc).addmm_(
      blas_transposes(transa) ? cpu_matrix<T>(a, k, m, lda).t() : cpu_matrix<T>(a, m, k, lda),
      blas_transposes(transb) ? cpu_matrix<T>(b, n, k, ldb).t() : cpu_matrix<T>(b, k, n, ldb),
      beta, alpha);
}

}  // namespace migrate_thc
