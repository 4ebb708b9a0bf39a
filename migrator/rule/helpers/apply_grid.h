#include <ATen/ATen.h>

#if defined(__CUDACC__) || defined(__HIPCC__)
namespace migrate_thc {

// For a loop over `count` elements in blocks of 512. The number of threads fits in 31 bits.
inline bool apply_grid(uint64_t count, dim3& grid, int device = 0) {
  grid = dim3(std::min<uint64_t>((count + 511) / 512, INT32_MAX / 512));
  return device != -1;
}

}  // namespace migrate_thc
#endif
