#include <ATen/ATen.h>

namespace migrate_thc {

// The last `count` dimensions.
inline std::vector<int64_t> signal_dims(int64_t count) {
  std::vector<int64_t> dims;
  for (int64_t dim = -count; dim < 0; ++dim) dims.push_back(dim);
  return dims;
}

}  // namespace migrate_thc
