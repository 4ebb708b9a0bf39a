#include <torch/extension.h>
#include <THC/THC.h>

#include "segment_kernels.h"

extern THCState *state;

class SegmentPool {
public:
    SegmentPool(THCState *state, int segments) : state_(state), segments_(segments) {
        THArgCheck(segments > 0, 2, "need at least one segment, got %d", segments);
    }

    int segments() const { return segments_; }

    at::Tensor sum(const at::Tensor &rows, const at::Tensor &ids) const {
        check(rows, ids);
        at::Tensor out = at::zeros({segments_, rows.size(1)}, rows.type());
        if (rows.numel() > 0)
            launch_segment_sum(state_, rows, ids, out);
        return out;
    }

    at::Tensor max(const at::Tensor &rows, const at::Tensor &ids, float empty) const {
        check(rows, ids);
        THArgCheck(rows.numel() > 0, 1, "cannot take the maximum of no rows");
        at::Tensor out = at::empty({segments_, rows.size(1)}, rows.options());
        launch_segment_max(this->state_, rows, ids, empty, out);
        return out;
    }

private:
    void check(const at::Tensor &rows, const at::Tensor &ids) const {
        THArgCheck(rows.dim() == 2, 1, "rows must be 2-D, got %d-D", (int)rows.dim());
        THArgCheck(ids.numel() == rows.size(0), 2, "got %ld ids for %ld rows",
                   (long)ids.numel(), (long)rows.size(0));
        THArgCheck(ids.type().scalarType() == at::kLong, 2, "ids must be int64");
        THArgCheck(rows.type().is_cuda() && ids.type().is_cuda(), 1,
                   "rows and ids must be CUDA tensors");
    }

    THCState *state_;
    int segments_;
};

SegmentPool *make_pool(int segments) {
    return new SegmentPool(state, segments);
}

std::vector<int> segment_sizes(const std::vector<int64_t> &ids, int segments) {
    THArgCheck(segments > 0, 2, "need at least one segment, got %d", segments);
    for (int64_t id : ids)
        THArgCheck(id >= 0 && id < segments, 1, "id %ld is outside [0, %d)", (long)id, segments);
    if (ids.empty())
        return std::vector<int>(segments);

    // No tensor comes in, so this may be the first use of CUDA in the process.
    THCState *state = at::globalContext().lazyInitCUDA();
    return count_ids(ids, segments, state);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.attr("EMPTY") = -FLT_MAX;
    m.def("segment_sizes", &segment_sizes);
    py::class_<SegmentPool>(m, "SegmentPool")
        .def(py::init(&make_pool))
        .def_property_readonly("segments", &SegmentPool::segments)
        .def("sum", &SegmentPool::sum)
        .def("max", &SegmentPool::max);
}
