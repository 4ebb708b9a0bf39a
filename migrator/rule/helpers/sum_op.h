namespace migrate_thc {

#ifdef __CUDACC__
// What cub::Sum was. No successor exists in all of CUDA 11 to 13.
struct sum_op {
  sum_op() = default;
  template <typename A, typename B>
  __host__ __device__ auto operator()(const A& a, const B& b) const {
    return a + b;
  }
};
#endif

}  // namespace migrate_thc
