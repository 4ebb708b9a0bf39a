// A build without CUDA may include this file too.
#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && __has_include(<crt/host_defines.h>)
#define MIGRATE_THC_CUDA
#include <ATen/Context.h>
#include <ATen/OpMathType.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDADataType.h>
#include <ATen/cuda/Exceptions.h>
#include <climits>
#include <tuple>

namespace migrate_thc {

inline int cuda_blas_int(int64_t value) {
  TORCH_CHECK(value >= INT_MIN && value <= INT_MAX, "cuBLAS takes sizes up to ", INT_MAX);
  return static_cast<int>(value);
}

// THC repaired a leading dimension that no element uses. cuBLAS would reject it.
inline int cuda_blas_ld(int64_t ld, int64_t rows, int64_t columns) {
  return cuda_blas_int(columns > 1 ? ld : rows > 1 ? rows : 1);
}

template <typename T, typename ForFloat, typename ForDouble>
auto cuda_blas_for(ForFloat for_float, ForDouble for_double) {
  return std::get<std::is_same<T, double>::value>(std::make_tuple(for_float, for_double));
}

}  // namespace migrate_thc
#endif
