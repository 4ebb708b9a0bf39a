__global__ void affine_kernel(const float *input, const float *scale, const float *bias, float gain,
                              float *output, long count, long columns)
{
  long i = (long)blockIdx.x * THREADS + threadIdx.x;
  if (i < count)
    output[i] = gain * scale[i / columns] * input[i] + (bias ? bias[i / columns] : 0);
}

extern "C" void launch_affine(const float *input, const float *scale, const float *bias, float gain,
                              float *output, long rows, long columns, cudaStream_t stream)
{
  long count = rows * columns;
  if (count > 0)
    affine_kernel<<<(count + THREADS - 1) / THREADS, THREADS, 0, stream>>>(
        input, scale, bias, gain, output, count, columns);
}
