#pragma once

#include <ATen/ATen.h>

#include <vector>

#define CHECK_CUDA(x) AT_CHECK(x.type().is_cuda(), #x " must be a CUDA tensor")
#define CHECK_BOXES(x) AT_CHECK(x.dim() == 2 && x.size(1) == 4, #x " must be N x 4, got ", x.sizes())

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

template <typename T>
HOST_DEVICE inline T iou(const T* a, const T* b) {
  const T width = (a[2] < b[2] ? a[2] : b[2]) - (a[0] > b[0] ? a[0] : b[0]);
  const T height = (a[3] < b[3] ? a[3] : b[3]) - (a[1] > b[1] ? a[1] : b[1]);
  if (width <= 0 || height <= 0) return 0;
  const T areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
  return width * height / (areas - width * height);
}

// Of n boxes sorted by score, keeps each one that no kept box overlaps.
template <typename Overlaps>
std::vector<int64_t> suppress(int64_t n, Overlaps overlaps) {
  std::vector<int64_t> keep;
  for (int64_t i = 0; i < n; i++) {
    size_t k = 0;
    while (k < keep.size() && !overlaps(keep[k], i)) k++;
    if (k == keep.size()) keep.push_back(i);
  }
  return keep;
}

#ifdef WITH_CUDA
at::Tensor box_iou_cuda(const at::Tensor& a, const at::Tensor& b);
std::vector<int64_t> nms_cuda(const at::Tensor& boxes, float threshold);
#endif
