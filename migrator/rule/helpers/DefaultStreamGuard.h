#ifndef MIGRATE_THC_DEFAULT_STREAM_GUARD
#define MIGRATE_THC_DEFAULT_STREAM_GUARD
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/Optional.h>

namespace migrate_thc {

// For work that can only use the default stream. That stream waits for the current one, stands in
// for it while the guard lives, and is then waited for. This needs none of CUDA's headers.
class DefaultStreamGuard {
 public:
  explicit DefaultStreamGuard() {
    if (!c10::impl::hasDeviceGuardImpl(c10::kCUDA)) return;
    const c10::impl::VirtualGuardImpl gpu(c10::kCUDA);
    c10::Device device(c10::kCUDA);
    try {
      if (gpu.deviceCount() == 0) return;
      device = gpu.getDevice();
    } catch (const c10::Error&) {
      return;  // A forked worker has no CUDA, and may be on its way to code for the CPU.
    }
    if (gpu.getStream(device) != gpu.getDefaultStream(device)) {
      callers_stream_ = hand_over(gpu.getDefaultStream(device));
    }
  }
  DefaultStreamGuard(const DefaultStreamGuard&) = delete;

  ~DefaultStreamGuard() {
    try {
      if (callers_stream_) hand_over(*callers_stream_);
    } catch (const c10::Error&) {
      // The device is lost, which its next use reports.
    }
  }

 private:
  // Makes `next` the current stream, after all work on the present one, which it returns.
  static c10::Stream hand_over(c10::Stream next) {
    const c10::Stream present = c10::impl::VirtualGuardImpl(c10::kCUDA).exchangeStream(next);
    c10::Event done(c10::kCUDA);
    done.record(present);
    done.block(next);
    return present;
  }

  c10::optional<c10::Stream> callers_stream_;
};

}  // namespace migrate_thc
#endif
