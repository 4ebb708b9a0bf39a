#include <algorithm>
#include <cstdlib>

namespace migrate_thc {

// The order that GNU's std::random_shuffle gives after the same srand().
template <typename Iterator>
void shuffle_with_rand(Iterator first, Iterator last) {
  for (decltype(last - first) i = 1; i < last - first; ++i) {
    const auto j = std::rand() % (i + 1);
    if (i != j) std::iter_swap(first + i, first + j);
  }
}

}  // namespace migrate_thc
