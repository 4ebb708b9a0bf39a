namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
// A NaN on either side is the result.
template <typename T>
struct Maximum {
  Maximum() = default;
  __device__ T operator()(T a, T b) const { return a != a || a > b ? a : b; }
};
#endif

}  // namespace migrate_thc
