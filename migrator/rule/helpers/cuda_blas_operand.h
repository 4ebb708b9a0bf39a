#include "blas_transposes.h"
#include "cuda_blas_int.h"

#ifdef MIGRATE_THC_CUDA
namespace migrate_thc {

struct CudaBlasOperand {
  cublasOperation_t op;
  int ld;
};

// `rows` and `columns` are the shape after `trans`.
inline CudaBlasOperand cuda_blas_operand(char trans, int64_t ld, int64_t rows, int64_t columns) {
  if (!blas_transposes(trans)) return {CUBLAS_OP_N, cuda_blas_ld(ld, rows, columns)};
  return {trans == 'c' || trans == 'C' ? CUBLAS_OP_C : CUBLAS_OP_T, cuda_blas_ld(ld, columns, rows)};
}

}  // namespace migrate_thc
#endif
