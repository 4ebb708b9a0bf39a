#if defined(__CUDACC__) && !defined(MIGRATE_THC_CHECKED_DIM)
#define MIGRATE_THC_CHECKED_DIM
#include <cstdio>
#include <exception>

namespace migrate_thc {

#ifdef __CUDA_ARCH__
// The pass for the GPU emits no host code, and nvcc 13.0 crashes there on the class in some lambdas.
using CheckedDim = dim3;
#else
// Python sees a RuntimeError.
struct LaunchError : std::exception {
  const char* what() const noexcept override { return error_text; }
  char error_text[512];
};

// The grid or block of a launch. It lives until the launch is made, and then throws if that failed.
// Unlike a check that follows the launch, it takes an empty launch for no work, and leaves an error
// that was pending before to whoever looks for it.
class CheckedDim {
 public:
  explicit CheckedDim(dim3 launch_dim, const char* file_name = __builtin_FILE(),
                      int line_number = __builtin_LINE())
      : dim_(launch_dim), file_(file_name), line_(line_number), earlier_(cudaPeekAtLastError()) {
    empty_dims() += is_empty_dim();
  }
  CheckedDim(const CheckedDim&) = delete;
  operator dim3() const { return dim_; }

  ~CheckedDim() noexcept(false) {
    const bool had_no_work = empty_dims() > 0;
    empty_dims() -= is_empty_dim();
    const cudaError_t last_error = cudaPeekAtLastError();
    if (last_error == cudaSuccess || (last_error == earlier_ && !had_no_work)) return;
    (void)cudaGetLastError();
    if (had_no_work || exceptions_in_flight() > exceptions_) return;
    LaunchError launch_error;
    const char* cure = last_error == cudaErrorLaunchOutOfResources
                           ? ". Give the kernel __launch_bounds__(N), for blocks of N threads"
                           : "";
    snprintf(launch_error.error_text, sizeof launch_error.error_text,
             "CUDA error: %s, in the launch at %s:%d%s", cudaGetErrorString(last_error), file_, line_,
             cure);
    throw launch_error;
  }

 private:
  bool is_empty_dim() const { return dim_.x == 0 || dim_.y == 0 || dim_.z == 0; }

  // Shared by the grid and the block of one launch.
  static int& empty_dims() {
    static thread_local int empty_count = 0;
    return empty_count;
  }

  static int exceptions_in_flight() {
#ifdef __cpp_lib_uncaught_exceptions
    return std::uncaught_exceptions();
#else
    return std::uncaught_exception();
#endif
  }

  dim3 dim_;
  const char* file_;
  int line_;
  cudaError_t earlier_;
  int exceptions_ = exceptions_in_flight();
};
#endif

}  // namespace migrate_thc
#endif
