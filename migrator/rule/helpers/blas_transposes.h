#include <c10/util/Exception.h>
#include <string>

namespace migrate_thc {

inline bool blas_transposes(char op) {
  TORCH_CHECK(std::string("nNtTcC").find(op) != std::string::npos, "trans must be one of: t, n, c");
  return op != 'n' && op != 'N';
}

}  // namespace migrate_thc
