#include <THC/THC.h>

extern THCState *state;

void launch_affine(const float *input, const float *scale, const float *bias, float gain,
                   float *output, long rows, long columns, cudaStream_t stream);

int affine_forward_cuda(THCudaTensor *input, THCudaTensor *scale, THCudaTensor *bias, float gain,
                        THCudaTensor *output)
{
  long rows = THCudaTensor_size(state, input, 0);
  long columns = THCudaTensor_size(state, input, 1);
  input = THCudaTensor_newContiguous(state, input);
  THCudaTensor_resize2d(state, output, rows, columns);

  launch_affine(THCudaTensor_data(state, input), THCudaTensor_data(state, scale),
                bias ? THCudaTensor_data(state, bias) : NULL, gain,
                THCudaTensor_data(state, output), rows, columns, THCState_getCurrentStream(state));
  THCudaCheck(cudaGetLastError());
  THCudaTensor_free(state, input);
  return rows;
}
