namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
template <typename T, typename Total = T>
struct Sum {
  Sum() = default;
  __device__ Total operator()(Total total, T value) const {
    return total + static_cast<Total>(value);
  }
};
#endif

}  // namespace migrate_thc
