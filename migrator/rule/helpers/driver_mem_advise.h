// A build for the CPU includes this header too.
#if __has_include(<cuda.h>)
#include <cuda.h>

namespace migrate_thc {

// cuMemAdvise for a device number, in whose place CUDA 13 takes a location.
static inline CUresult driver_mem_advise(
    CUdeviceptr memory, size_t bytes, CUmem_advise advice, CUdevice device) {
#if CUDA_VERSION >= 13000
  CUmemLocation location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  if (device == CU_DEVICE_CPU) {
    location = {CU_MEM_LOCATION_TYPE_HOST, 0};
  }
  return cuMemAdvise(memory, bytes, advice, location);
#else
  return cuMemAdvise(memory, bytes, advice, device);
#endif
}

}  // namespace migrate_thc
#endif
