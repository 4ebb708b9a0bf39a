// Just enough of CUDA, the standard library and ATen for libclang to follow types.
// It is only ever parsed, so nothing here needs a body.

#include "language.h"

namespace std {
template <class T> class initializer_list {
  const T* first;
  size_t count;

 public:
  const T* begin() const;
  const T* end() const;
};
template <class A, class B> struct pair { A first; B second; };
template <class T> struct vector {
  vector();
  vector(size_t);
  vector(initializer_list<T>);
  T& operator[](size_t) const;
  T& at(size_t) const;
  T& front() const;
  T& back() const;
  T* begin() const;
  T* end() const;
};
template <class K, class V> struct map {
  V& operator[](const K&);
  V& at(const K&) const;
  pair<K, V>* begin() const;
  pair<K, V>* end() const;
  pair<K, V>* find(const K&) const;
};
template <class K, class V> struct unordered_map : map<K, V> {};
template <class T> struct shared_ptr { T* operator->() const; T& operator*() const; };
template <class T> struct unique_ptr { T* operator->() const; T& operator*() const; };
struct string { string(); string(const char*); };
}  // namespace std

namespace at {
struct Device { int type() const; };
struct DeprecatedTypeProperties { bool is_cuda() const; };
struct Tensor {
  DeprecatedTypeProperties& type() const;
  Device device() const;
  template <class T> T* data() const;
  template <class T> T* data_ptr() const;
  Tensor contiguous() const;
  Tensor operator[](int64_t) const;
};
}  // namespace at
namespace c10 { using namespace at; }
namespace torch { using namespace at; }
