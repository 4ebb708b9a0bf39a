#include "store_result.h"

namespace migrate_thc {

inline std::tuple<at::Tensor&, at::Tensor&> store_results(
    at::Tensor& first, at::Tensor& second, const std::tuple<at::Tensor, at::Tensor>& results) {
  store_result(first, std::get<0>(results));
  store_result(second, std::get<1>(results));
  return {first, second};
}

}  // namespace migrate_thc
