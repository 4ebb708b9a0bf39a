#include <ATen/ATen.h>

namespace migrate_thc {

// Missing and empty tensors are on no device. This needs none of CUDA's headers.
template <typename... Tensors>
bool on_current_device(const Tensors&... tensors) {
  const at::Device current = c10::impl::VirtualGuardImpl(at::kCUDA).getDevice();
  for (const at::Tensor& t : {tensors...}) {
    if (t.defined() && t.numel() != 0 && t.device() != current) return false;
  }
  return true;
}

}  // namespace migrate_thc
