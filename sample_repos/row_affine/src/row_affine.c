#include <TH/TH.h>

#include "row_affine.h"

int affine_forward(THFloatTensor *input, THFloatTensor *scale, THFloatTensor *bias, float gain,
                   THFloatTensor *output)
{
  THArgCheck(THFloatTensor_nDimension(input) == AFFINE_DIMS, 1, "input must be a matrix");
  long rows = THFloatTensor_size(input, 0);
  long columns = THFloatTensor_size(input, 1);
  input = THFloatTensor_newContiguous(input);
  THFloatTensor_resize2d(output, rows, columns);

  const float *restrict in = THFloatTensor_data(input);
  float *restrict out = THFloatTensor_data(output);
  for (long i = 0; i < rows; i++) {
    float factor = gain * THFloatTensor_get1d(scale, i);
    float shift = bias != NULL ? THFloatTensor_get1d(bias, i) : 0;
    for (long j = 0; j < columns; j++)
      out[i * columns + j] = factor * in[i * columns + j] + shift;
  }
  THFloatTensor_free(input);
  return rows;
}

long count_elements(const long *sizes, int dims)
{
  long count = 1;
  for (int i = 0; i < dims; i++)
    count *= sizes[i];
  return count;
}
