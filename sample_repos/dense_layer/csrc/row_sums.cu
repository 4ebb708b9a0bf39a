#include "row_sums.h"

// One warp for each column.
__global__ void sum_rows_kernel(const float* matrix, int rows, int columns, float* sums) {
  register float sum = 0;
  for (int row = threadIdx.x; row < rows; row += 32) sum += matrix[row * columns + blockIdx.x];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down(sum, distance);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

void sum_rows(const float* matrix, int rows, int columns, float* sums, cudaStream_t stream) {
  sum_rows_kernel<<<columns, 32, 0, stream>>>(matrix, rows, columns, sums);
}
