namespace migrate_thc {

#ifdef __CUDACC__
// What thrust::identity was: it also converts its argument to T.
template <typename T>
struct identity {
  identity() = default;
  __host__ __device__ T operator()(const T& value) const { return value; }
};
#endif

}  // namespace migrate_thc
