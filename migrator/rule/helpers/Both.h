namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
struct Both {
  Both() = default;
  __device__ unsigned char operator()(unsigned char a, unsigned char b) const { return a && b; }
};
#endif

}  // namespace migrate_thc
