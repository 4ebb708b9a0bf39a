#include "LoopCounter.h"
#include "LoopOperand.h"

namespace migrate_thc {

// The rows of a tensor along dimension `dim`. The first dimension counts fastest.
template <typename T>
struct Slices : LoopOperand<T> {
  template <typename Tensor>
  Slices(const Tensor& t, const char* name, int64_t dim, bool may_be_empty)
      : LoopOperand<T>(t, name), rank(this->count || may_be_empty ? this->sizes.size() : 0), dim(dim) {
    TORCH_CHECK(dim >= 0 && dim < rank, "invalid dimension ", dim, " for ", name, " ", this->sizes);
  }

  template <typename U>
  void check_rank(const Slices<U>& other) const {
    TORCH_CHECK(rank == other.rank, "inconsistent tensor size, expected ", this->name, " ", this->sizes,
                " and ", other.name, " ", other.sizes, " to have the same number of dimensions");
  }

  template <typename U>
  void check_sizes(const Slices<U>& other) const {
    for (int d = 0; d < rank; d++) {
      TORCH_CHECK(d == dim || this->sizes[d] == other.sizes[d], "Expected ", this->name, " ", this->sizes,
                  " and ", other.name, " ", other.sizes, " to have the same size apart from dimension ", dim);
    }
  }

  const int rank;
  const int64_t dim;
};

}  // namespace migrate_thc

// Runs the body for each row along `dim`: `t_size` elements from `t_data` on, `t_stride` apart.
// APPLY_TO_SLICES_counter has the row's indices, and `break` ends the loop. An empty tensor is an
// error, but the macros that end in _OR_RETURN leave the function if the first one is empty.
#define APPLY_TO_SLICES(T, t, dim, ...)                                                            \
  {                                                                                                \
    APPLY_TO_SLICES_BEGIN(T, t, dim, false)                                                        \
    int APPLY_TO_SLICES_i;                                                                         \
    APPLY_TO_SLICES_EACH(t, APPLY_TO_SLICES_MOVE(t), __VA_ARGS__)                                  \
  }
#define APPLY_TO_SLICES2(...) APPLY_TO_SLICES_OF_TWO(false, , __VA_ARGS__)
#define APPLY_TO_SLICES2_OR_RETURN(...) APPLY_TO_SLICES_OF_TWO(true, return, __VA_ARGS__)
#define APPLY_TO_SLICES3(...) APPLY_TO_SLICES_OF_THREE(false, , __VA_ARGS__)
#define APPLY_TO_SLICES3_OR_RETURN(...) APPLY_TO_SLICES_OF_THREE(true, return, __VA_ARGS__)

// The usual `check` for three tensors.
#define CHECK_SAME_SLICES(a, b, c, along)                                                          \
  {                                                                                                \
    slices_of_##a.check_sizes(slices_of_##b);                                                      \
    slices_of_##a.check_sizes(slices_of_##c);                                                      \
  }

#define APPLY_TO_SLICES_OF_TWO(may_be_empty, if_empty, A, a, B, b, along, ...)                     \
  {                                                                                                \
    APPLY_TO_SLICES_BEGIN(A, a, along, may_be_empty)                                               \
    APPLY_TO_SLICES_BEGIN(B, b, slices_of_##a.dim, may_be_empty)                                   \
    int APPLY_TO_SLICES_i;                                                                         \
    slices_of_##a.check_rank(slices_of_##b);                                                       \
    slices_of_##a.check_sizes(slices_of_##b);                                                      \
    if (slices_of_##a.count == 0) { if_empty; }                                                    \
    APPLY_TO_SLICES_EACH(a, APPLY_TO_SLICES_MOVE(a) APPLY_TO_SLICES_MOVE(b), __VA_ARGS__)          \
  }

#define APPLY_TO_SLICES_OF_THREE(may_be_empty, if_empty, A, a, B, b, C, c, along, check, ...)      \
  {                                                                                                \
    APPLY_TO_SLICES_BEGIN(A, a, along, may_be_empty)                                               \
    APPLY_TO_SLICES_BEGIN(B, b, slices_of_##a.dim, may_be_empty)                                   \
    APPLY_TO_SLICES_BEGIN(C, c, slices_of_##a.dim, may_be_empty)                                   \
    int APPLY_TO_SLICES_i;                                                                         \
    slices_of_##a.check_rank(slices_of_##b);                                                       \
    slices_of_##a.check_rank(slices_of_##c);                                                       \
    check(a, b, c, along)                                                                          \
    if (slices_of_##a.count == 0) { if_empty; }                                                    \
    APPLY_TO_SLICES_EACH(a, APPLY_TO_SLICES_MOVE(a) APPLY_TO_SLICES_MOVE(b) APPLY_TO_SLICES_MOVE(c), \
                         __VA_ARGS__)                                                              \
  }

#define APPLY_TO_SLICES_BEGIN(T, t, along, may_be_empty)                                           \
  const migrate_thc::Slices<T> slices_of_##t(t, #t, along, may_be_empty);                          \
  T* t##_data = slices_of_##t.data;                                                                \
  [[maybe_unused]] int64_t t##_size = slices_of_##t.sizes[slices_of_##t.dim],                      \
                           t##_stride = slices_of_##t.strides[slices_of_##t.dim];

#define APPLY_TO_SLICES_MOVE(t)                                                                    \
  t##_data += APPLY_TO_SLICES_step * slices_of_##t.strides[APPLY_TO_SLICES_i];

// An index that has reached its end steps back to 0, and the next one steps on.
#define APPLY_TO_SLICES_EACH(first, moves, ...)                                                    \
  migrate_thc::LoopCounter APPLY_TO_SLICES_counter(slices_of_##first.rank);                        \
  for (int APPLY_TO_SLICES_finished = 0; !APPLY_TO_SLICES_finished;) {                             \
    {                                                                                              \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
    for (APPLY_TO_SLICES_i = 0; APPLY_TO_SLICES_i < slices_of_##first.rank; APPLY_TO_SLICES_i++) { \
      if (APPLY_TO_SLICES_i == slices_of_##first.dim) continue;                                    \
      int64_t& APPLY_TO_SLICES_place = APPLY_TO_SLICES_counter[APPLY_TO_SLICES_i];                 \
      if (++APPLY_TO_SLICES_place < slices_of_##first.sizes[APPLY_TO_SLICES_i]) {                  \
        const int64_t APPLY_TO_SLICES_step = 1;                                                    \
        moves                                                                                      \
        break;                                                                                     \
      }                                                                                            \
      const int64_t APPLY_TO_SLICES_step = 1 - APPLY_TO_SLICES_place;                              \
      moves                                                                                        \
      APPLY_TO_SLICES_place = 0;                                                                   \
    }                                                                                              \
    if (APPLY_TO_SLICES_i == slices_of_##first.rank) break;                                        \
  }                                                                                                \
  APPLY_TO_SLICES_counter.take_back();
