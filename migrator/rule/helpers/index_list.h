#include <ATen/ATen.h>

namespace migrate_thc {

inline c10::List<c10::optional<at::Tensor>> index_list(at::TensorList indices) {
  c10::List<c10::optional<at::Tensor>> list;
  for (const at::Tensor& index : indices) {
    list.push_back(index);
  }
  return list;
}

}  // namespace migrate_thc
