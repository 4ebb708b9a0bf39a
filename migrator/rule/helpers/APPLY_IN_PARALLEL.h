#include "ElementRuns.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace migrate_thc {

// The elements that fall to the calling thread.
struct ThreadShare {
  explicit ThreadShare(int64_t count) : left(count) {
#ifdef _OPENMP
    first = count * omp_get_thread_num() / omp_get_num_threads();
    left = count * (omp_get_thread_num() + 1) / omp_get_num_threads() - first;
#endif
  }
  int64_t first = 0, left;
};

// A place among a tensor's elements.
template <typename T>
struct ElementCursor : ElementRuns<T> {
  ElementCursor(const LoopOperand<T>& t, int64_t index) : ElementRuns<T>(t, -1, true) {
    if (t.count == 0) return;
    in_run = index % run_size;
    for (int64_t d = this->rank() - 2; d >= 0; d--) {
      index /= this->sizes[d + 1];
      this->counter[d] = index % this->sizes[d];
      this->start += this->counter[d] * this->strides[d];
    }
  }

  // How many of `wanted` elements lie in one run from here on.
  int64_t limit(int64_t wanted) {
    if (in_run == run_size) {
      this->advance();
      in_run = 0;
    }
    return std::min(wanted, run_size - in_run);
  }

  T* take(int64_t count) { return this->start + ((in_run += count) - count) * step; }

  const int64_t run_size = this->sizes.back(), step = this->strides.back();
  int64_t in_run = 0;
};

}  // namespace migrate_thc

// Runs the body for `n` elements, to which `t_data` points, on OpenMP's threads if there are more
// than `threshold`. Tensors that are all said to be dense are read in the order of memory.
#define APPLY_IN_PARALLEL2(n, a_is_dense, b_is_dense, A, a, B, b, body, threshold)                 \
  APPLY_IN_PARALLEL(, n, (a_is_dense) && (b_is_dense), threshold, APPLY_IN_PARALLEL_TWO, (A, a, B, b), body)
#define APPLY_IN_PARALLEL3(n, a_is_dense, b_is_dense, c_is_dense, A, a, B, b, C, c, body, threshold) \
  APPLY_IN_PARALLEL(, n, (a_is_dense) && (b_is_dense) && (c_is_dense), threshold,                  \
                    APPLY_IN_PARALLEL_THREE, (A, a, B, b, C, c), body)
#define REDUCE_IN_PARALLEL(T, t, operation, body, threshold)                                       \
  APPLY_IN_PARALLEL(reduction(operation), operand_of_##t.count,                                    \
                    migrate_thc::ElementRuns<T>(operand_of_##t, -1, true).is_flat, threshold,      \
                    APPLY_IN_PARALLEL_ONE, (T, t), body)

// `each` repeats a step for all of `tensors`.
#define APPLY_IN_PARALLEL(clause, n, are_dense, threshold, each, tensors, ...)                     \
  {                                                                                                \
    each(APPLY_IN_PARALLEL_READ, tensors)                                                          \
    const int64_t parallel_count = n;                                                              \
    each(APPLY_IN_PARALLEL_CHECK, tensors)                                                         \
    if (are_dense) {                                                                               \
      APPLY_IN_PARALLEL_PRAGMA(omp parallel for if (parallel_count / 10 > (threshold)) clause)     \
      for (int64_t parallel_i = 0; parallel_i < parallel_count; parallel_i++) {                    \
        each(APPLY_IN_PARALLEL_INDEX, tensors)                                                     \
        __VA_ARGS__                                                                                \
      }                                                                                            \
    } else {                                                                                       \
      APPLY_IN_PARALLEL_PRAGMA(omp parallel if (parallel_count > (threshold)) clause)              \
      {                                                                                            \
        migrate_thc::ThreadShare parallel_share(parallel_count);                                   \
        each(APPLY_IN_PARALLEL_SEEK, tensors)                                                      \
        while (int64_t parallel_run = parallel_share.left) {                                       \
          each(APPLY_IN_PARALLEL_LIMIT, tensors)                                                   \
          each(APPLY_IN_PARALLEL_TAKE, tensors)                                                    \
          for (parallel_share.left -= parallel_run; parallel_run > 0;                              \
               parallel_run-- each(APPLY_IN_PARALLEL_STEP, tensors)) {                             \
            __VA_ARGS__                                                                            \
          }                                                                                        \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
  }

#define APPLY_IN_PARALLEL_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define APPLY_IN_PARALLEL_CALL(macro, ...) macro(__VA_ARGS__)
#define APPLY_IN_PARALLEL_LIST(...) __VA_ARGS__
#define APPLY_IN_PARALLEL_ONE(step, tensors) step tensors
#define APPLY_IN_PARALLEL_TWO(step, tensors)                                                       \
  APPLY_IN_PARALLEL_CALL(APPLY_IN_PARALLEL_BOTH, step, APPLY_IN_PARALLEL_LIST tensors)
#define APPLY_IN_PARALLEL_THREE(step, tensors)                                                     \
  APPLY_IN_PARALLEL_CALL(APPLY_IN_PARALLEL_ALL, step, APPLY_IN_PARALLEL_LIST tensors)
#define APPLY_IN_PARALLEL_BOTH(step, A, a, B, b) step(A, a) step(B, b)
#define APPLY_IN_PARALLEL_ALL(step, A, a, B, b, C, c) step(A, a) step(B, b) step(C, c)

#define APPLY_IN_PARALLEL_READ(T, t)                                                               \
  const migrate_thc::LoopOperand<T> operand_of_##t(t, #t);                                         \
  T* const first_of_##t = operand_of_##t.data;
#define APPLY_IN_PARALLEL_CHECK(T, t)                                                              \
  TORCH_CHECK(parallel_count <= operand_of_##t.count, #t " has too few elements");
#define APPLY_IN_PARALLEL_INDEX(T, t) T* t##_data = first_of_##t + parallel_i;
#define APPLY_IN_PARALLEL_SEEK(T, t)                                                               \
  migrate_thc::ElementCursor<T> cursor_of_##t(operand_of_##t, parallel_share.first);               \
  const int64_t t##_stride = cursor_of_##t.step;
#define APPLY_IN_PARALLEL_LIMIT(T, t) parallel_run = cursor_of_##t.limit(parallel_run);
#define APPLY_IN_PARALLEL_TAKE(T, t) T* t##_data = cursor_of_##t.take(parallel_run);
#define APPLY_IN_PARALLEL_STEP(T, t) , t##_data += t##_stride
