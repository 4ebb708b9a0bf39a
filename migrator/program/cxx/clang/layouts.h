// The data members of types that kernels take by value. A build test compares them with nvcc's.

#define __align__(n) __attribute__((aligned(n)))
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef unsigned int uint;

#define MIGRATE_THC_VECTORS(name, T) \
  struct name##1 { T x; }; \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
  struct name##3 { T x, y, z; }; \
  struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; };
MIGRATE_THC_VECTORS(char, signed char)
MIGRATE_THC_VECTORS(uchar, unsigned char)
MIGRATE_THC_VECTORS(short, short)
MIGRATE_THC_VECTORS(ushort, unsigned short)
MIGRATE_THC_VECTORS(int, int)
MIGRATE_THC_VECTORS(uint, unsigned)
MIGRATE_THC_VECTORS(long, long)
MIGRATE_THC_VECTORS(ulong, unsigned long)
MIGRATE_THC_VECTORS(longlong, long long)
MIGRATE_THC_VECTORS(ulonglong, unsigned long long)
MIGRATE_THC_VECTORS(float, float)
MIGRATE_THC_VECTORS(double, double)

struct __half { uint16_t bits; };
struct __align__(4) __half2 { __half x, y; };
struct __nv_bfloat16 { uint16_t bits; };
struct __align__(4) __nv_bfloat162 { __nv_bfloat16 x, y; };
typedef __half half;
typedef __half2 half2;

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;
template <class T, size_t N> struct array { T items[N]; };
}  // namespace std

namespace at {
struct Half { uint16_t bits; };
struct BFloat16 { uint16_t bits; };
template <class T> struct alignas(2 * sizeof(T)) complex { T real, imaginary; };
struct PhiloxCudaState { uint64_t seed, offset, offset_in_graph; bool captured; };

template <class T> struct DefaultPtrTraits {};
template <class T> struct RestrictPtrTraits {};
template <class T, size_t N, template <class> class = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor { T* data; Index sizes[N], strides[N]; };
template <class T, size_t N, template <class> class P = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, P, Index>;
template <class T, size_t N, template <class> class P = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, P, int32_t>;
template <class T, size_t N, template <class> class P = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, P, int64_t>;

namespace detail {
template <class T, int N> struct Array { T items[N]; };
}
namespace cuda::detail {
template <class T, class Index> struct TensorInfo { T* data; Index sizes[25], strides[25]; int dims; };
}
}  // namespace at
