#include <ATen/ATen.h>
#include <THC/THC.h>
#include <THC/THCDeviceUtils.cuh>

#include "box_ops.h"

const int64_t kThreads = 256;

template <typename T, typename Out>
__global__ void iou_kernel(const T* a, const T* b, int64_t n, int64_t m, Out* out) {
  const int64_t i = blockIdx.x * kThreads + threadIdx.x;
  if (i < n * m) out[i] = iou(a + i / m * 4, b + i % m * 4);
}

at::Tensor box_iou_cuda(const at::Tensor& a, const at::Tensor& b) {
  CHECK_CUDA(a);
  CHECK_CUDA(b);
  const int64_t n = a.size(0), m = b.size(0);
  at::Tensor result = at::empty({n, m}, a.options());
  if (n * m == 0) return result;

  THCState* state = at::globalContext().lazyInitCUDA();
  cudaStream_t stream = THCState_getCurrentStream(state);
  AT_DISPATCH_FLOATING_TYPES(a.type(), "box_iou_cuda", [&] {
    iou_kernel<<<THCCeilDiv(n * m, kThreads), kThreads, 0, stream>>>(
        a.data<scalar_t>(), b.data<scalar_t>(), n, m, result.data<scalar_t>());
  });
  THCudaCheck(cudaGetLastError());
  return result;
}

std::vector<int64_t> nms_cuda(const at::Tensor& boxes, float threshold) {
  const int64_t n = boxes.size(0);
  if (n == 0) return {};

  THCState* state = at::globalContext().lazyInitCUDA();
  cudaStream_t stream = THCState_getCurrentStream(state);
  const size_t bytes = n * n * sizeof(float);
  float* overlap = (float*)THCudaMalloc(state, bytes);
  AT_DISPATCH_FLOATING_TYPES(boxes.type(), "nms_cuda", [&] {
    const scalar_t* data = boxes.data<scalar_t>();
    iou_kernel<<<THCCeilDiv(n * n, kThreads), kThreads, 0, stream>>>(data, data, n, n, overlap);
  });
  THCudaCheck(cudaGetLastError());

  // The sweep is sequential, so it runs on the host.
  std::vector<float> table(n * n);
  THCudaCheck(cudaMemcpyAsync(table.data(), overlap, bytes, cudaMemcpyDeviceToHost, stream));
  THCudaCheck(cudaStreamSynchronize(stream));
  THCudaFree(state, overlap);
  return suppress(n, [&](int64_t i, int64_t j) { return table[i * n + j] > threshold; });
}
