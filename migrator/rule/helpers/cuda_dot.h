#include "cuda_blas_int.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

// Waits for the result. Half data accumulates in float.
template <typename T>
T cuda_dot(int64_t n, const T* x, int64_t incx, const T* y, int64_t incy) {
  const cudaDataType type = at::cuda::getCudaDataType<T>();
  T result(0);
  TORCH_CUDABLAS_CHECK(cublasDotEx(
      at::cuda::getCurrentCUDABlasHandle(), cuda_blas_int(n), x, type,
      cuda_blas_int(n == 1 ? 1 : incx), y, type, cuda_blas_int(n == 1 ? 1 : incy), &result, type,
      at::cuda::getCudaDataType<at::opmath_type<T>>()));
  return result;
}

}  // namespace migrate_thc
#endif
