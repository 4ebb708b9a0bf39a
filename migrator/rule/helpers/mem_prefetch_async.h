// A build for the CPU includes this header too.
#if __has_include(<cuda_runtime_api.h>) && __has_include(<crt/host_defines.h>)
#include <cuda_runtime_api.h>

namespace migrate_thc {

// cudaMemPrefetchAsync for a device number, in whose place CUDA 13 takes a location.
static inline cudaError_t mem_prefetch_async(
    const void* memory, size_t bytes, int device, cudaStream_t stream = 0) {
#if CUDART_VERSION >= 13000
  cudaMemLocation location = {cudaMemLocationTypeDevice, device};
  if (device == cudaCpuDeviceId) {
    location = {cudaMemLocationTypeHost, 0};
  }
  return cudaMemPrefetchAsync(memory, bytes, location, 0, stream);
#else
  return cudaMemPrefetchAsync(memory, bytes, device, stream);
#endif
}

}  // namespace migrate_thc
#endif
