int affine_forward_cuda(THCudaTensor *input, THCudaTensor *scale, THCudaTensor *bias, float gain,
                        THCudaTensor *output);
