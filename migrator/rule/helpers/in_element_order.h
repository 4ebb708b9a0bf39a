#include <unordered_set>
#include "may_overlap.h"
#include "whole_storage.h"

namespace migrate_thc {

// Where in the storage each element lies.
inline at::Tensor storage_places(const at::Tensor& t) {
  at::Tensor places = at::full({}, t.storage_offset(), at::kLong);
  for (int64_t d = 0; d < t.dim(); d++) {
    places = places.unsqueeze(-1) + at::arange(t.size(d), at::kLong) * t.stride(d);
  }
  return places.reshape(-1).contiguous();
}

// The operands of an element-wise operation are tensors and numbers. This changes the tensors.
template <typename Change>
at::Tensor if_tensor(Change& change, const at::Tensor& tensor) { return change(tensor); }
template <typename Change, typename Number>
Number if_tensor(Change&, const Number& number) { return number; }

// out = op(operands...), which pairs elements by their number and does not broadcast. TH's CPU
// code took them one by one, so where memory is shared an element sees what earlier ones wrote.
template <typename Op, typename... Operands>
void in_element_order(const at::Tensor& out, Op op, const Operands&... operands) {
  bool overlaps = may_overlap(out);
  std::vector<at::Tensor> shared;
  auto inspect = [&](const at::Tensor& t) {
    TORCH_CHECK(t.numel() == out.numel(), "inconsistent tensor size: ", t.sizes(), " and ",
                out.sizes(), " must have the same number of elements");
    overlaps = overlaps || may_overlap(t, out);
    if (t.is_alias_of(out)) shared.push_back(t);
    return t;
  };
  (void)std::make_tuple(if_tensor(inspect, operands)...);
  if (!overlaps) {
    auto shaped = [&](const at::Tensor& t) { return t.is_same_size(out) ? t : t.reshape_as(out); };
    const at::Tensor result = op(if_tensor(shaped, operands)...);
    if (!result.is_same(out)) out.copy_(result);
    return;
  }
  shared.push_back(out);
  for (at::Tensor& t : shared) t = storage_places(t);
  const at::Tensor& places = shared.back();
  // A run ends before an element that touches what the run has written. A GPU kept no order.
  for (int64_t begin = 0, end = 0; begin < out.numel(); begin = end) {
    std::unordered_set<int64_t> written;
    auto is_written = [&](const at::Tensor& t) { return written.count(t.data_ptr<int64_t>()[end]); };
    if (!out.is_cpu()) end = out.numel();
    while (end < out.numel() && std::none_of(shared.begin(), shared.end(), is_written)) {
      written.insert(places.data_ptr<int64_t>()[end++]);
    }
    const at::Tensor run = at::arange(begin, end, at::kLong);
    auto taken = [&](const at::Tensor& t) { return t.take(run.to(t.device())); };
    const at::Tensor result = op(if_tensor(taken, operands)...).to(out.options());
    whole_storage(out).put_(places.slice(0, begin, end).to(out.device()), result);
  }
}

}  // namespace migrate_thc
