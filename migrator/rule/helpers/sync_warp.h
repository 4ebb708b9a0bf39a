namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
// AMD's wavefronts run in lockstep, and __syncwarp there is absent or takes a wider mask.
__device__ inline void sync_warp() {
#ifdef __HIPCC__
  __threadfence_block();
#else
  __syncwarp();
#endif
}
#endif

}  // namespace migrate_thc
