#include "cuda_blas_operand.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

// Half data accumulates in float.
template <typename T>
void cuda_gemm(char transa, char transb, int64_t m, int64_t n, int64_t k, at::opmath_type<T> alpha,
               const T* a, int64_t lda, const T* b, int64_t ldb, at::opmath_type<T> beta, T* c,
               int64_t ldc) {
  const auto left = cuda_blas_operand(transa, lda, m, k), right = cuda_blas_operand(transb, ldb, k, n);
  const cudaDataType type = at::cuda::getCudaDataType<T>();
  const at::NoTF32Guard full_precision;
  TORCH_CUDABLAS_CHECK(cublasGemmEx(
      at::cuda::getCurrentCUDABlasHandle(), left.op, right.op, cuda_blas_int(m), cuda_blas_int(n),
      cuda_blas_int(k), &alpha, a, type, left.ld, b, type, right.ld, &beta, c, type,
      cuda_blas_ld(ldc, m, n), at::cuda::getCudaDataType<at::opmath_type<T>>(), CUBLAS_GEMM_DEFAULT));
}

}  // namespace migrate_thc
#endif
