#include <ATen/ATen.h>

namespace migrate_thc {

// As LAPACK's wrappers did: an output of the right size keeps its layout, and any other takes that
// of the result.
inline std::tuple<at::Tensor&, at::Tensor&> store_column_major(
    at::Tensor& first, at::Tensor& second, const std::tuple<at::Tensor, at::Tensor>& results) {
  const auto store = [](const at::Tensor& out, const at::Tensor& result) {
    out.sizes() == result.sizes() ? out.copy_(result) : out.set_(result);
  };
  store(first, std::get<0>(results));
  store(second, std::get<1>(results));
  return {first, second};
}

}  // namespace migrate_thc
