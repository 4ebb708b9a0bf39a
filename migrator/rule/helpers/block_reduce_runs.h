#include "block_reduce.h"

namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
// `count` values, of which each thread holds N in a row. Only thread 0 gets the result.
template <typename T, typename Op, int N>
__device__ T block_reduce_runs(T* scratch, T* run, unsigned count, Op op, T neutral) {
  T own = neutral;
  for (unsigned k = 0; k < N; ++k) {
    T term = threadIdx.x * N + k < count ? run[k] : neutral;
    if (k == 0) own = term;
    else own = op(own, term);
  }
  return block_reduce<T, Op>(scratch, count < blockDim.x ? count : blockDim.x, own, op, neutral);
}
#endif

}  // namespace migrate_thc
