#include <memory>
#include <utility>

namespace migrate_thc {

// shared_ptr's own conversion makes a call that CUDA's standard library turns ambiguous.
template <typename T, typename Deleter>
std::shared_ptr<T> shared_from(std::unique_ptr<T, Deleter>&& owner) {
  if (!owner) return nullptr;
  return std::shared_ptr<T>(owner.release(), std::move(owner.get_deleter()));
}

}  // namespace migrate_thc
