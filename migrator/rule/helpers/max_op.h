#include <type_traits>

namespace migrate_thc {

#ifdef __CUDACC__
// What cub::Max was. No successor exists in all of CUDA 11 to 13.
struct max_op {
  max_op() = default;
  template <typename A, typename B>
  __host__ __device__ std::common_type_t<A, B> operator()(const A& a, const B& b) const {
    return b > a ? b : a;
  }
};
#endif

}  // namespace migrate_thc
