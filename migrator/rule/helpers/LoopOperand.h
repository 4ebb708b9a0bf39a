#include <ATen/ATen.h>

#include <type_traits>

namespace migrate_thc {

// What a loop reads of a tensor. A scalar counts as a vector of one element.
template <typename T>
struct LoopOperand {
  LoopOperand(const at::Tensor& t, const char* name) : LoopOperand(t.unsafeGetTensorImpl(), name) {}
  LoopOperand(c10::TensorImpl* t, const char* name) : name(name), count(t->numel()) {
    TORCH_CHECK(t->is_cpu(), "expected ", name, " to be a tensor on the CPU");
    const bool is_floating = at::isFloatingType(t->dtype().toScalarType());
    TORCH_CHECK(t->itemsize() == sizeof(T) && (is_floating ? !std::is_integral<T>() : !std::is_floating_point<T>()),
                "the loop over ", name, " is not for elements of type ", t->dtype());
    data = static_cast<T*>(const_cast<void*>(t->data()));
    sizes = t->sizes();
    strides = t->strides();
    static const int64_t one = 1;
    if (sizes.empty()) sizes = strides = at::IntArrayRef(&one, 1);
  }

  const char* name;
  int64_t count;
  T* data;
  at::IntArrayRef sizes, strides;
};

}  // namespace migrate_thc
