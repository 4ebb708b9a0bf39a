// A build for the CPU includes this header too.
#if __has_include(<cuda_runtime_api.h>) && __has_include(<crt/host_defines.h>)
#include <cuda_runtime_api.h>

namespace migrate_thc {

// For the fields that cudaDeviceProp lost in CUDA 13.
inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, device);
  return value;
}

}  // namespace migrate_thc
#endif
