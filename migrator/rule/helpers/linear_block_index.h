namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
template <typename Index>
__device__ Index linear_block_index() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
#endif

}  // namespace migrate_thc
