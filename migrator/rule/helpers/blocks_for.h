#include <c10/util/Exception.h>
#include <climits>

namespace migrate_thc {

// For blocks of 1024 threads. ATen's GET_BLOCKS would throw if there are no elements.
inline int blocks_for(int64_t elements) {
  const int64_t blocks = (elements + 1023) / 1024;
  TORCH_CHECK(blocks <= INT_MAX, elements, " elements are too many for one launch");
  return static_cast<int>(blocks);
}

}  // namespace migrate_thc
