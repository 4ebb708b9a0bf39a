#include "block_reduce_each.h"

namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
// One value from each of the first `count` threads. Only thread 0 gets the result.
template <typename T, typename Op>
__device__ T block_reduce(T* scratch, unsigned count, T value, Op op, T if_none) {
  block_reduce_each<T, Op, 1>(scratch, &value, count, op, if_none);
  return value;
}
#endif

}  // namespace migrate_thc
