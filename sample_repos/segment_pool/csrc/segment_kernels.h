#ifndef SEGMENT_KERNELS_H
#define SEGMENT_KERNELS_H

#include <ATen/ATen.h>
#include <THC/THC.h>

#include <vector>

// rows is N x C, ids is N and out is segments x C; all are contiguous and none is empty.
void launch_segment_sum(THCState *state, const at::Tensor &rows, const at::Tensor &ids,
                        at::Tensor &out);

void launch_segment_max(THCState *state,
                        const at::Tensor &rows,
                        const at::Tensor &ids,
                        float empty,
                        at::Tensor &out);

std::vector<int> count_ids(const std::vector<int64_t> &ids, int segments, THCState *state);

#endif
