#include <cstdint>
#include <cstdlib>
#include <new>

namespace migrate_thc {

// A loop's place in each dimension. A body that takes the pointer may free it before it throws or
// returns, so from then on only the regular end of the loop does.
class LoopCounter {
 public:
  explicit LoopCounter(int64_t rank)
      : places_(static_cast<int64_t*>(std::malloc(rank * sizeof(int64_t)))) {
    if (!places_) throw std::bad_alloc();
    for (int64_t d = 0; d < rank; d++) places_[d] = 0;
  }
  LoopCounter(const LoopCounter&) = delete;
  ~LoopCounter() {
    if (is_owner_) std::free(places_);
  }
  int64_t& operator[](std::ptrdiff_t d) { return places_[d]; }
  operator int64_t*() {
    is_owner_ = false;
    return places_;
  }
  void take_back() { is_owner_ = true; }

 private:
  int64_t* places_;
  bool is_owner_ = true;
};

}  // namespace migrate_thc
