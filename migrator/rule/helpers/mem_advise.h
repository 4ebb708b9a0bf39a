// A build for the CPU includes this header too.
#if __has_include(<cuda_runtime_api.h>) && __has_include(<crt/host_defines.h>)
#include <cuda_runtime_api.h>

namespace migrate_thc {

// cudaMemAdvise for a device number, in whose place CUDA 13 takes a location.
static inline cudaError_t mem_advise(
    const void* memory, size_t bytes, cudaMemoryAdvise advice, int device) {
#if CUDART_VERSION >= 13000
  cudaMemLocation location = {cudaMemLocationTypeDevice, device};
  if (device == cudaCpuDeviceId) {
    location = {cudaMemLocationTypeHost, 0};
  }
  return cudaMemAdvise(memory, bytes, advice, location);
#else
  return cudaMemAdvise(memory, bytes, advice, device);
#endif
}

}  // namespace migrate_thc
#endif
