#include <ATen/ATen.h>
#include <mutex>

namespace migrate_thc {

// at::convolution_backward reads these flags from the process, so the guard sets them for one call.
class CudnnFlagsGuard {
 public:
  explicit CudnnFlagsGuard(bool benchmark, bool deterministic, bool allow_tf32) {
    context_.setBenchmarkCuDNN(benchmark || benchmark_);
    context_.setDeterministicCuDNN(deterministic || deterministic_);
    try {
      restores_tf32_ = !allow_tf32 && context_.allowTF32CuDNN();
    } catch (const c10::Error&) {
      // The user has chosen a precision for each kind of operator, and that stands.
    }
    if (restores_tf32_) context_.setAllowTF32CuDNN(false);
  }

  ~CudnnFlagsGuard() {
    context_.setBenchmarkCuDNN(benchmark_);
    context_.setDeterministicCuDNN(deterministic_);
    if (restores_tf32_) context_.setAllowTF32CuDNN(true);
  }

 private:
  static std::mutex& mutex() {
    static std::mutex one;
    return one;
  }

  const std::lock_guard<std::mutex> lock_{mutex()};
  at::Context& context_ = at::globalContext();
  const bool benchmark_ = context_.benchmarkCuDNN(), deterministic_ = context_.deterministicCuDNN();
  bool restores_tf32_ = false;
};

}  // namespace migrate_thc
