namespace migrate_thc {

#if defined(__CUDACC__) || defined(__HIPCC__)
// The launch's shared memory. A template cannot declare it as T[], since all types share the name.
template <typename T>
struct DynamicShared {
  DynamicShared() = default;
  __device__ T* getPointer() const {
    extern __shared__ double migrate_thc_shared[];
    return reinterpret_cast<T*>(migrate_thc_shared);
  }
};
#endif

}  // namespace migrate_thc
