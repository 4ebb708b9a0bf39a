#include <ATen/ATen.h>
#include <algorithm>
#include <exception>
#include <tuple>
#include <utility>
#include <vector>

namespace migrate_thc {

// For code that may write through raw pointers. Each tensor that is not contiguous is replaced by
// a contiguous copy, which is written back at the end of the scope. The others are not touched.
class ContiguousGuard {
 public:
  template <typename... Tensors>
  explicit ContiguousGuard(Tensors&... tensors) {
    (void)std::initializer_list<int>{(replace(tensors, true), 0)...};
    for (Copy& c : copies_) {
      if (!c.is_repeat && shares_storage(c)) c.before = c.copy.detach().clone();
    }
  }
  ContiguousGuard(const ContiguousGuard&) = delete;

  ~ContiguousGuard() noexcept(false) {
    for (const Copy& c : copies_) {
      if (c.variable && c.variable->is_same(c.copy)) *c.variable = c.original;
      if (c.is_repeat || exceptions() != exceptions_) continue;
      if (c.copy.requires_grad() && c.copy._version() != 0) {
        write_back(c);
      } else {
        at::AutoDispatchBelowADInplaceOrView as_through_a_pointer;
        write_back(c);
      }
    }
  }

  // The caller's own tensors in place of their copies, for a function that returns an argument.
  at::Tensor original(at::Tensor tensor) const {
    for (const Copy& c : copies_) {
      if (tensor.is_same(c.copy)) return c.original;
    }
    return tensor;
  }
  std::vector<at::Tensor> original(std::vector<at::Tensor> tensors) const {
    for (at::Tensor& tensor : tensors) tensor = original(tensor);
    return tensors;
  }
  template <typename... Items>
  std::tuple<std::decay_t<Items>...> original(std::tuple<Items...> items) const {
    return originals(items, std::index_sequence_for<Items...>());
  }
  template <typename Other>
  Other original(Other other) const {
    return other;
  }

 private:
  struct Copy {
    at::Tensor* variable;
    at::Tensor original, copy;
    bool is_repeat;
    at::Tensor before;
  };

  void replace(at::Tensor& tensor, bool is_variable) {
    if (!tensor.defined() || !tensor.has_storage()) return;
    storages_.push_back(tensor.storage().unsafeGetStorageImpl());
    if (tensor.is_contiguous()) return;
    // A tensor that is passed twice gets one copy, or the unchanged one could undo the result.
    at::Tensor copy;
    for (const Copy& c : copies_) {
      const at::Tensor& t = c.original;
      if (t.data_ptr() == tensor.data_ptr() && t.dtype() == tensor.dtype() &&
          t.sizes() == tensor.sizes() && t.strides() == tensor.strides()) {
        copy = c.copy;
      }
    }
    const bool is_repeat = copy.defined();
    if (is_repeat) {
      storages_.pop_back();
    } else {
      copy = tensor.contiguous();
    }
    copies_.push_back({is_variable ? &tensor : nullptr, tensor, copy, is_repeat, at::Tensor()});
    tensor = copy;
  }
  template <typename Item>
  void replace(std::vector<Item>& items, bool) {
    for (Item& item : items) replace(item, false);
  }
  template <typename Optional>
  auto replace(Optional& item, bool) -> decltype(void(*item)) {
    if (item) replace(*item, false);
  }

  bool shares_storage(const Copy& c) const {
    const void* storage = c.original.storage().unsafeGetStorageImpl();
    return std::count(storages_.begin(), storages_.end(), storage) > 1;
  }

  static void write_back(const Copy& c) {
    const at::Tensor& original = c.original;
    at::Tensor copy = c.copy;
    // What was not written here must not undo what was written through another view.
    if (c.before.defined() && copy.sizes() == original.sizes()) {
      const at::Tensor both_nan = copy.ne(copy).logical_and(c.before.ne(c.before));
      copy = at::where(copy.eq(c.before).logical_or(both_nan), original, copy);
    }
    // An expanded tensor, such as the gradient of sum(), can only be an input.
    bool fits = copy.numel() == original.numel();
    for (int64_t d = 0; d < original.dim(); d++) {
      fits &= original.stride(d) != 0 || original.size(d) == 1;
    }
    if (fits) original.copy_(copy.reshape(original.sizes()));
    if (copy.sizes() != original.sizes()) original.set_(copy);
  }

  template <typename Tuple, size_t... Index>
  auto originals(const Tuple& items, std::index_sequence<Index...>) const {
    return std::make_tuple(original(std::get<Index>(items))...);
  }

  static int exceptions() {
#ifdef __cpp_lib_uncaught_exceptions
    return std::uncaught_exceptions();
#else
    return std::uncaught_exception();
#endif
  }

  std::vector<Copy> copies_;
  c10::SmallVector<const void*, 8> storages_;
  const int exceptions_ = exceptions();
};

}  // namespace migrate_thc
