#pragma once
#include <cuda_runtime_api.h>

// sums[c] is the sum of column c of a row-major matrix.
void sum_rows(const float* matrix, int rows, int columns, float* sums, cudaStream_t stream);
