namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
// Reduces each of N values over the first `count` threads, and leaves the results in thread 0.
// `scratch` holds N * count elements. All threads must call this, and meet before it is reused.
// The terms are combined in THC's order, so that sums round as they did.
template <typename T, typename Op, int N>
__device__ void block_reduce_each(T* scratch, T* values, unsigned count, Op op, T if_none) {
  if (count == 0) {
    for (int k = 0; k < N; ++k) values[k] = if_none;
    return;
  }
  const unsigned me = threadIdx.x, width = warpSize;
  for (int k = 0; k < N && me < count; ++k) scratch[k * count + me] = values[k];
  __syncthreads();
  // Each lane of the first warp takes one column, which no other lane touches.
  for (int k = 0; k < N && me < width && me + width < count; ++k) {
    T* terms = scratch + k * count;
    for (unsigned i = me + width; i < count; i += width) values[k] = op(values[k], terms[i]);
    terms[me] = values[k];
  }
  __syncthreads();
  for (int k = 0; k < N && me == 0; ++k) {
    T* columns = scratch + k * count;
    for (unsigned i = 1; i < count && i < width; ++i) values[k] = op(values[k], columns[i]);
  }
}
#endif

}  // namespace migrate_thc
