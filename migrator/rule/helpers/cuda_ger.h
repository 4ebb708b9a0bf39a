#include "cuda_blas_int.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

template <typename T>
void cuda_ger(int64_t m, int64_t n, T alpha, const T* x, int64_t incx, const T* y, int64_t incy,
              T* a, int64_t lda) {
  TORCH_CUDABLAS_CHECK(cuda_blas_for<T>(cublasSger, cublasDger)(
      at::cuda::getCurrentCUDABlasHandle(), cuda_blas_int(m), cuda_blas_int(n), &alpha, x,
      cuda_blas_int(incx), y, cuda_blas_int(incy), a, cuda_blas_ld(lda, m, n)));
}

}  // namespace migrate_thc
#endif
