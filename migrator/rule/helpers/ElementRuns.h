#include "LoopCounter.h"
#include "LoopOperand.h"

namespace migrate_thc {

// A tensor's elements in the order of their indices, as runs of evenly spaced ones. Neighbouring
// dimensions are joined where their strides allow it, but for dimension `apart`.
template <typename T>
struct ElementRuns {
  ElementRuns(const LoopOperand<T>& t, int64_t apart, bool may_flatten)
      : operand(t), start(t.data), counter(t.sizes.size()), is_flat(may_flatten && apart < 0 && is_dense()) {
    if (is_flat) {
      sizes.push_back(t.count);
      strides.push_back(1);
      return;
    }
    for (int64_t d = 0; d < static_cast<int64_t>(t.sizes.size()); d++) {
      if (d > 0 && d != apart && d - 1 != apart && strides.back() == t.sizes[d] * t.strides[d]) {
        sizes.back() *= t.sizes[d];
        strides.back() = t.strides[d];
      } else {
        sizes.push_back(t.sizes[d]);
        strides.push_back(t.strides[d]);
      }
      if (d == apart) place_of_apart = rank() - 1;
    }
  }

  int64_t rank() const { return sizes.size(); }

  bool is_dense() const {
    int64_t inner = 1;
    for (size_t d = operand.sizes.size(); d-- > 0; inner *= operand.sizes[d]) {
      if (operand.sizes[d] != 1 && operand.strides[d] != inner) return false;
    }
    return true;
  }

  template <typename U>
  void check_count(const ElementRuns<U>& runs) const {
    const LoopOperand<U>& other = runs.operand;
    TORCH_CHECK(operand.count == other.count, "inconsistent tensor size, expected ", operand.name, " ",
                operand.sizes, " and ", other.name, " ", other.sizes, " to have the same number of elements");
  }

  // Moves `start` to the next run, if there is one.
  bool advance() {
    for (int64_t d = rank() - 2; d >= 0; d--) {
      if (++counter[d] < sizes[d]) {
        start += strides[d];
        return true;
      }
      start -= (sizes[d] - 1) * strides[d];
      counter[d] = 0;
    }
    return false;
  }

  const LoopOperand<T> operand;
  T* start;
  LoopCounter counter;
  const bool is_flat;
  int64_t place_of_apart = 0;
  at::DimVector sizes, strides;
};

}  // namespace migrate_thc
