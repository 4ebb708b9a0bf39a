// A build for the CPU includes this header too.
#if __has_include(<cuda.h>)
#include <cuda.h>

namespace migrate_thc {

// cuMemPrefetchAsync for a device number, in whose place CUDA 13 takes a location.
static inline CUresult driver_mem_prefetch_async(
    CUdeviceptr memory, size_t bytes, CUdevice device, CUstream stream) {
#if CUDA_VERSION >= 13000
  CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  if (device == CU_DEVICE_CPU) {
    location = {CU_MEM_LOCATION_TYPE_HOST, 0};
  }
  return cuMemPrefetchAsync(memory, bytes, location, 0, stream);
#else
  return cuMemPrefetchAsync(memory, bytes, device, stream);
#endif
}

}  // namespace migrate_thc
#endif
