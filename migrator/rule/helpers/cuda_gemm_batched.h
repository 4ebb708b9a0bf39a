#include "cuda_blas_operand.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

// The arrays of pointers are in device memory.
template <typename T>
void cuda_gemm_batched(char transa, char transb, int64_t m, int64_t n, int64_t k, T alpha,
                       const T* a[], int64_t lda, const T* b[], int64_t ldb, T beta, T* c[],
                       int64_t ldc, int64_t batches) {
  const auto left = cuda_blas_operand(transa, lda, m, k), right = cuda_blas_operand(transb, ldb, k, n);
  const at::NoTF32Guard full_precision;
  TORCH_CUDABLAS_CHECK(cuda_blas_for<T>(cublasSgemmBatched, cublasDgemmBatched)(
      at::cuda::getCurrentCUDABlasHandle(), left.op, right.op, cuda_blas_int(m), cuda_blas_int(n),
      cuda_blas_int(k), &alpha, a, left.ld, b, right.ld, &beta, c, cuda_blas_ld(ldc, m, n),
      cuda_blas_int(batches)));
}

}  // namespace migrate_thc
#endif
