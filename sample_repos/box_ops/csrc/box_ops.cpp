#include <torch/extension.h>

#include "box_ops.h"

at::Tensor box_iou(const at::Tensor& a, const at::Tensor& b) {
  CHECK_BOXES(a);
  CHECK_BOXES(b);
#ifdef WITH_CUDA
  if (a.is_cuda() || b.is_cuda()) return box_iou_cuda(a, b);
#endif
  AT_CHECK(!a.type().is_cuda() && !b.type().is_cuda(), "box_ops was built without CUDA");

  const int64_t n = a.size(0), m = b.size(0);
  at::Tensor result = at::empty({n, m}, a.options());
  AT_DISPATCH_FLOATING_TYPES(a.type(), "box_iou", [&] {
    const scalar_t* rows = a.data<scalar_t>();
    const scalar_t* columns = b.data<scalar_t>();
    scalar_t* out = result.data<scalar_t>();
    for (int64_t i = 0; i < n * m; i++) out[i] = iou(rows + i / m * 4, columns + i % m * 4);
  });
  return result;
}

std::vector<int64_t> nms(const at::Tensor& boxes, float threshold) {
  CHECK_BOXES(boxes);
#ifdef WITH_CUDA
  if (boxes.type().is_cuda()) return nms_cuda(boxes, threshold);
#endif
  const at::Tensor overlap = box_iou(boxes, boxes).to(at::kFloat);
  const auto table = overlap.accessor<float, 2>();
  return suppress(boxes.size(0), [&](int64_t i, int64_t j) { return table[i][j] > threshold; });
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("box_iou", &box_iou, "pairwise intersection over union");
  m.def("nms", &nms, "non-maximum suppression of boxes sorted by score");
}
