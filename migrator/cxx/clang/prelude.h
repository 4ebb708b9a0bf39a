// Just enough of CUDA, the standard library and ATen for libclang to follow types.
// It is only ever parsed, so nothing here needs a body.

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __launch_bounds__(...)
#define NULL __null

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT8_TYPE__ uint8_t;
typedef __UINT16_TYPE__ uint16_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __UINT64_TYPE__ uint64_t;

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
typedef struct CUstream_st* cudaStream_t;
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = 0);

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
