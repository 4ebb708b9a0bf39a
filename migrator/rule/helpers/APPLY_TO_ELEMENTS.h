#include "ElementRuns.h"

// Runs the body for each element, to which `t_data` points. Several tensors need the same number of
// elements, not the same shape. To stop, the body sets APPLY_TO_ELEMENTS_finished and breaks.
#define APPLY_TO_ELEMENTS(T, t, ...) APPLY_TO_ELEMENTS_D(T, t, -1, __VA_ARGS__)
#define APPLY_TO_ELEMENTS2(A, a, B, b, ...) APPLY_TO_ELEMENTS2_D(A, a, B, b, -1, __VA_ARGS__)
#define APPLY_TO_ELEMENTS3(A, a, B, b, C, c, ...) APPLY_TO_ELEMENTS3_D(A, a, B, b, C, c, -1, __VA_ARGS__)

// In these, `*t_dimOffset` is the element's index in dimension `apart`.
#define APPLY_TO_ELEMENTS_D(T, t, apart, ...)                                                      \
  {                                                                                                \
    int APPLY_TO_ELEMENTS_finished = 0;                                                            \
    APPLY_TO_ELEMENTS_BEGIN(T, t, apart, false)                                                    \
    while (!APPLY_TO_ELEMENTS_finished) {                                                          \
      for (; t##_i < t##_size; t##_i++, t##_data += t##_stride) {                                  \
        __VA_ARGS__                                                                                \
      }                                                                                            \
      APPLY_TO_ELEMENTS_NEXT(t, true)                                                              \
    }                                                                                              \
    t##_counter.take_back();                                                                       \
  }

#define APPLY_TO_ELEMENTS2_D(A, a, B, b, apart, ...)                                               \
  {                                                                                                \
    int APPLY_TO_ELEMENTS_finished = 0;                                                            \
    APPLY_TO_ELEMENTS_BEGIN(A, a, apart, true)                                                     \
    APPLY_TO_ELEMENTS_BEGIN(B, b, apart, true)                                                     \
    runs_of_##a.check_count(runs_of_##b);                                                          \
    while (!APPLY_TO_ELEMENTS_finished) {                                                          \
      for (; a##_i < a##_size && b##_i < b##_size;                                                 \
           a##_i++, b##_i++, a##_data += a##_stride, b##_data += b##_stride) {                     \
        __VA_ARGS__                                                                                \
      }                                                                                            \
      APPLY_TO_ELEMENTS_NEXT(a, false)                                                             \
      APPLY_TO_ELEMENTS_NEXT(b, false)                                                             \
    }                                                                                              \
    a##_counter.take_back(), b##_counter.take_back();                                              \
  }

#define APPLY_TO_ELEMENTS3_D(A, a, B, b, C, c, apart, ...)                                         \
  {                                                                                                \
    int APPLY_TO_ELEMENTS_finished = 0;                                                            \
    APPLY_TO_ELEMENTS_BEGIN(A, a, apart, true)                                                     \
    APPLY_TO_ELEMENTS_BEGIN(B, b, apart, true)                                                     \
    APPLY_TO_ELEMENTS_BEGIN(C, c, apart, true)                                                     \
    runs_of_##a.check_count(runs_of_##b);                                                          \
    runs_of_##a.check_count(runs_of_##c);                                                          \
    while (!APPLY_TO_ELEMENTS_finished) {                                                          \
      for (; a##_i < a##_size && b##_i < b##_size && c##_i < c##_size; a##_i++, b##_i++, c##_i++,  \
           a##_data += a##_stride, b##_data += b##_stride, c##_data += c##_stride) {               \
        __VA_ARGS__                                                                                \
      }                                                                                            \
      APPLY_TO_ELEMENTS_NEXT(a, false)                                                             \
      APPLY_TO_ELEMENTS_NEXT(b, false)                                                             \
      APPLY_TO_ELEMENTS_NEXT(c, false)                                                             \
    }                                                                                              \
    a##_counter.take_back(), b##_counter.take_back(), c##_counter.take_back();                     \
  }

// Declares what a body may use of tensor `t`. The element is number `t_i` in a run of `t_size` that
// lie `t_stride` apart.
#define APPLY_TO_ELEMENTS_BEGIN(T, t, apart, may_flatten)                                          \
  migrate_thc::ElementRuns<T> runs_of_##t({t, #t}, apart, may_flatten);                            \
  T* t##_data = runs_of_##t.start;                                                                 \
  [[maybe_unused]] int64_t t##_i = 0, t##_n = runs_of_##t.operand.count,                           \
      t##_dim = runs_of_##t.rank(), t##_size = runs_of_##t.sizes.back(),                           \
      t##_stride = runs_of_##t.strides.back(), *t##_sizes = runs_of_##t.sizes.data(),              \
      *t##_strides = runs_of_##t.strides.data();                                                   \
  [[maybe_unused]] int t##_contiguous = runs_of_##t.is_flat;                                       \
  [[maybe_unused]] migrate_thc::LoopCounter& t##_counter = runs_of_##t.counter;                    \
  [[maybe_unused]] int64_t* t##_dimOffset =                                                        \
      runs_of_##t.place_of_apart == t##_dim - 1 ? &t##_i : &t##_counter[runs_of_##t.place_of_apart]; \
  if (t##_n == 0) APPLY_TO_ELEMENTS_finished = 1;

// Leaves the loop after the last run, and after one that the body broke off.
#define APPLY_TO_ELEMENTS_NEXT(t, always)                                                          \
  if (t##_i == t##_size || (always)) {                                                             \
    if (t##_data != runs_of_##t.start + t##_size * t##_stride || !runs_of_##t.advance()) break;    \
    t##_data = runs_of_##t.start;                                                                  \
    t##_i = 0;                                                                                     \
  }
