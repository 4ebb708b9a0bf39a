#include "blas_transposes.h"
#include "cuda_blas_int.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

template <typename T>
void cuda_gemv(char trans, int64_t m, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
               int64_t incx, T beta, T* y, int64_t incy) {
  const at::NoTF32Guard full_precision;
  TORCH_CUDABLAS_CHECK(cuda_blas_for<T>(cublasSgemv, cublasDgemv)(
      at::cuda::getCurrentCUDABlasHandle(), blas_transposes(trans) ? CUBLAS_OP_T : CUBLAS_OP_N,
      cuda_blas_int(m), cuda_blas_int(n), &alpha, a, cuda_blas_ld(lda, m, n), x,
      cuda_blas_int(incx), &beta, y, cuda_blas_int(incy)));
}

}  // namespace migrate_thc
#endif
