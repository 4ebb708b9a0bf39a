#include <ATen/ATen.h>
#include <cassert>

namespace migrate_thc {

template <typename T, int N, typename Index = int,
          template <typename> class Traits = at::DefaultPtrTraits>
class PackedAccessor;

// What indexing gives: the last N dimensions of an accessor, which must outlive it.
template <typename Whole, int N>
struct AccessorSlice {
  using T = typename Whole::value_type;
  const Whole& whole;
  T* const first;

  C10_HOST_DEVICE AccessorSlice<Whole, N - 1> operator[](typename Whole::index_type i) const {
    return {whole, first + i * whole.strides()[Whole::rank - N]};
  }
  C10_HOST_DEVICE auto view() const { return whole.template view<N>(first); }
  C10_HOST_DEVICE T* operator&() const { return first; }
  C10_HOST_DEVICE T* data() const { return first; }
  template <typename U> C10_HOST_DEVICE U* data_as() const { return reinterpret_cast<U*>(first); }
  template <typename U> C10_HOST_DEVICE U& as() const { return *data_as<U>(); }
  template <typename U> C10_HOST_DEVICE U ldg_as() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 350
    return __ldg(data_as<const U>());
#else
    return as<U>();
#endif
  }
  C10_HOST_DEVICE T ldg() const { return ldg_as<T>(); }
};

// One element, which acts as a reference to it.
template <typename Whole>
struct AccessorSlice<Whole, 0> : private AccessorSlice<Whole, -1> {
  using Base = AccessorSlice<Whole, -1>;
  using T = typename Whole::value_type;
  using Base::as;
  using Base::data;
  using Base::data_as;
  using Base::ldg;
  using Base::ldg_as;

  C10_HOST_DEVICE AccessorSlice(const Whole& whole, T* first) : Base{whole, first} {}
  AccessorSlice(const AccessorSlice&) = default;
  C10_HOST_DEVICE AccessorSlice operator=(T value) {
    *data() = value;
    return *this;
  }
  C10_HOST_DEVICE AccessorSlice operator=(const AccessorSlice& other) { return *this = *other.data(); }
  C10_HOST_DEVICE operator T&() const { return *data(); }
  C10_HOST_DEVICE T* operator&() const { return data(); }
};

// Like at::PackedTensorAccessor32, but it can be null, and be made or reshaped in a kernel too.
template <typename T, int N, typename Index, template <typename> class Traits>
class PackedAccessor {
 public:
  using value_type = T;
  using index_type = Index;
  using pointer = typename Traits<T>::PtrType;
  enum { rank = N };

  C10_HOST_DEVICE PackedAccessor() : data_(nullptr) {
    for (int d = 0; d < N; d++) set(d, 0, 1);
  }
  C10_HOST_DEVICE PackedAccessor(T* data, const Index* sizes) : data_(data) {
    for (int d = N - 1; d >= 0; d--) set(d, sizes[d], d == N - 1 ? 1 : extent(d + 1));
  }
  C10_HOST_DEVICE PackedAccessor(T* data, const Index* sizes, const Index* strides) : data_(data) {
    for (int d = 0; d < N; d++) set(d, sizes[d], strides[d]);
  }

  C10_HOST_DEVICE AccessorSlice<PackedAccessor, N - 1> operator[](Index i) const {
    return {*this, data_ + i * strides_[0]};
  }
  C10_HOST_DEVICE T* data() const { return data_; }
  template <typename U> C10_HOST_DEVICE U* data_as() const { return reinterpret_cast<U*>(data()); }
  C10_HOST_DEVICE int size(int d) const { return sizes_[d]; }
  C10_HOST_DEVICE int stride(int d) const { return strides_[d]; }
  C10_HOST_DEVICE const Index* sizes() const { return sizes_; }
  C10_HOST_DEVICE const Index* strides() const { return strides_; }
  C10_HOST_DEVICE ptrdiff_t numel() const { return count(0, N); }

  // Whether the dimensions from `first` up to `last` have no gaps.
  C10_HOST_DEVICE bool is_contiguous(int first = 0, int last = N) const {
    const int64_t inner = last < N ? extent(last) : 1;
    for (int d = first; d < last; d++) {
      if (sizes_[d] != 1 && strides_[d] != inner * count(d + 1, last)) return false;
    }
    return true;
  }
  template <int M>
  C10_HOST_DEVICE bool same_layout(const PackedAccessor<T, M, Index, Traits>& other) const {
    for (int d = 0; d < N; d++) {
      if (M != N || sizes_[d] != other.sizes_[d] || strides_[d] != other.strides_[d]) return false;
    }
    return true;
  }

  template <typename U>
  C10_HOST_DEVICE PackedAccessor<U, N, Index, Traits> cast() const {
    static_assert(sizeof(U) == sizeof(T), "the elements must keep their size");
    return {data_as<U>(), sizes_, strides_};
  }
  C10_HOST_DEVICE PackedAccessor transpose(int a, int b) const {
    require(0 <= a && a < N && 0 <= b && b < N, "dimension out of range");
    PackedAccessor result = *this;
    result.set(a, sizes_[b], strides_[b]);
    result.set(b, sizes_[a], strides_[a]);
    return result;
  }
  // The last M dimensions.
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> view(T* first) const {
    static_assert(0 < M && M <= N, "a view cannot add dimensions");
    return {first, sizes_ + N - M, strides_ + N - M};
  }
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> view() const { return view<M>(data_); }

  // Each of these four gives M dimensions.
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> unsqueeze_outer() const {
    auto result = shifted<M>(M - N);
    for (int d = 0; d < M - N; d++) result.set(d, 1, extent(0));
    return result;
  }
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> unsqueeze_inner() const {
    return shifted<M>(0);
  }
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> flatten_outer() const {
    auto result = shifted<M>(M - N);
    result.set(0, count(0, N - M + 1), merged_stride(0, N - M + 1));
    return result;
  }
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> flatten_inner() const {
    auto result = shifted<M>(0);
    result.set(M - 1, count(M - 1, N), merged_stride(M - 1, N));
    return result;
  }

 private:
  template <typename, int, typename, template <typename> class>
  friend class PackedAccessor;

  C10_HOST_DEVICE static void require(bool holds, const char* message) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    assert(holds);
#else
    TORCH_CHECK(holds, message);
#endif
  }
  C10_HOST_DEVICE void set(int d, Index size, Index stride) {
    sizes_[d] = size;
    strides_[d] = stride;
  }
  C10_HOST_DEVICE Index extent(int d) const { return sizes_[d] * strides_[d]; }
  C10_HOST_DEVICE ptrdiff_t count(int first, int last) const {
    ptrdiff_t product = 1;
    for (int d = first; d < last; d++) product *= sizes_[d];
    return product;
  }
  // The one stride that steps through these dimensions.
  C10_HOST_DEVICE Index merged_stride(int first, int last) const {
    while (last - 1 > first && sizes_[last - 1] == 1) last--;
    const Index step = strides_[last - 1];
    for (int d = first; d < last; d++) {
      require(sizes_[d] == 1 || strides_[d] == step * count(d + 1, last),
              "only contiguous dimensions can be flattened");
    }
    return step;
  }
  // Dimension d becomes d + by. Those that come from none have one element.
  template <int M>
  C10_HOST_DEVICE PackedAccessor<T, M, Index, Traits> shifted(int by) const {
    PackedAccessor<T, M, Index, Traits> result;
    result.data_ = data_;
    for (int d = 0; d < M; d++) {
      const bool is_old = 0 <= d - by && d - by < N;
      result.set(d, is_old ? sizes_[d - by] : 1, is_old ? strides_[d - by] : 1);
    }
    return result;
  }

  pointer data_;
  Index sizes_[N];
  Index strides_[N];
};

}  // namespace migrate_thc
