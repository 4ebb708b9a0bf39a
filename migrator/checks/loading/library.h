// The library types that static objects tend to have, so that their declarations stay valid.
// What matters is which default constructors are constexpr. Members are left out: the code that
// libclang then drops is read from its tokens.

#include "language.h"

#define MIGRATE_CONSTRUCTED(Name)                       \
  struct Name {                                         \
    template <class... Arguments> Name(Arguments&&...); \
    template <class Other> Name& operator=(Other&&);    \
  }
#define MIGRATE_STARTS_EMPTY(Name)                      \
  struct Name {                                         \
    constexpr Name() {}                                 \
    constexpr Name(decltype(nullptr)) {}                \
    template <class... Arguments> Name(Arguments&&...); \
  }

namespace std {
using ::size_t;
template <class T> class initializer_list { const T* first; size_t count; };
template <class> MIGRATE_CONSTRUCTED(function);
template <class...> MIGRATE_CONSTRUCTED(vector);
template <class...> MIGRATE_CONSTRUCTED(list);
template <class...> MIGRATE_CONSTRUCTED(deque);
template <class...> MIGRATE_CONSTRUCTED(queue);
template <class...> MIGRATE_CONSTRUCTED(set);
template <class...> MIGRATE_CONSTRUCTED(map);
template <class...> MIGRATE_CONSTRUCTED(multimap);
template <class...> MIGRATE_CONSTRUCTED(unordered_set);
template <class...> MIGRATE_CONSTRUCTED(unordered_map);
MIGRATE_CONSTRUCTED(string);
template <class...> MIGRATE_STARTS_EMPTY(unique_ptr);
template <class> MIGRATE_STARTS_EMPTY(shared_ptr);
template <class> MIGRATE_STARTS_EMPTY(weak_ptr);
template <class T> struct optional { constexpr optional() {} constexpr optional(const T&) {} };
template <class T> struct atomic { constexpr atomic() {} constexpr atomic(T) {} };
template <class T, size_t count> struct array { T items[count]; };
template <class A, class B> struct pair { A first; B second; };
struct mutex {};
struct once_flag {};
}  // namespace std

namespace at { MIGRATE_CONSTRUCTED(Tensor); }
// Or `std::vector<int> v(at::cuda::device_count());` would declare a function.
namespace at { namespace cuda { int device_count(); int getNumGPUs(); } }
namespace c10 { using namespace at; }
namespace torch { using namespace at; struct Library; }
namespace pybind11 { struct module_; }
namespace py = pybind11;
namespace thrust { template <class...> MIGRATE_CONSTRUCTED(device_vector); }

#define MIGRATE_PASTE(a, b) a##b
#define MIGRATE_BLOCK(number, m) static void MIGRATE_PASTE(TORCH_LIBRARY_, number)(torch::Library& m)
#define TORCH_LIBRARY(space, m) MIGRATE_BLOCK(__COUNTER__, m)
#define TORCH_LIBRARY_FRAGMENT(space, m) MIGRATE_BLOCK(__COUNTER__, m)
#define TORCH_LIBRARY_IMPL(space, key, m) MIGRATE_BLOCK(__COUNTER__, m)
#define PYBIND11_MODULE(name, m, ...) static void PYBIND11_MODULE_body(pybind11::module_& m)
#define TORCH_API
#define C10_API
#define C10_EXPORT
#define C10_UNUSED
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 14

// From here on, each object that is initialised dynamically draws an error that says so.
#pragma clang attribute push(__attribute__((require_constant_initialization)), apply_to = variable(is_global))
