#include <c10/util/Exception.h>

#include <cstdlib>

namespace migrate_thc {

// A block for std::free, aligned for vector instructions where the system can do that.
inline void* checked_malloc(std::ptrdiff_t bytes) {
  void* block = nullptr;
  if (bytes > 0) {
#ifdef _WIN32
    block = std::malloc(bytes);
#else
    if (posix_memalign(&block, 64, bytes) != 0) block = nullptr;
#endif
  }
  TORCH_CHECK(block || bytes == 0, "cannot allocate ", bytes, " bytes");
  return block;
}

}  // namespace migrate_thc
