#include "cuda_blas_operand.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

// Half data accumulates in float.
template <typename T>
void cuda_gemm_strided(char transa, char transb, int64_t m, int64_t n, int64_t k,
                       at::opmath_type<T> alpha, const T* a, int64_t lda, int64_t stride_a,
                       const T* b, int64_t ldb, int64_t stride_b, at::opmath_type<T> beta, T* c,
                       int64_t ldc, int64_t stride_c, int64_t batches) {
  const auto left = cuda_blas_operand(transa, lda, m, k), right = cuda_blas_operand(transb, ldb, k, n);
  const cudaDataType type = at::cuda::getCudaDataType<T>();
  const at::NoTF32Guard full_precision;
  TORCH_CUDABLAS_CHECK(cublasGemmStridedBatchedEx(
      at::cuda::getCurrentCUDABlasHandle(), left.op, right.op, cuda_blas_int(m), cuda_blas_int(n),
      cuda_blas_int(k), &alpha, a, type, left.ld, stride_a, b, type, right.ld, stride_b, &beta, c,
      type, cuda_blas_ld(ldc, m, n), stride_c, cuda_blas_int(batches),
      at::cuda::getCudaDataType<at::opmath_type<T>>(), CUBLAS_GEMM_DEFAULT));
}

}  // namespace migrate_thc
#endif
