#include <ATen/ATen.h>
#include <THC/THC.h>
#include <THC/THCAtomics.cuh>
#include <THC/THCNumerics.cuh>

#include <algorithm>

#include "segment_kernels.h"

#define THREADS 256
#define GRID_LOOP(i, n) \
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// Enough blocks to fill the device; GRID_LOOP covers the rest.
static int blocks_for(THCState *state, int64_t work) {
    const cudaDeviceProp *device = THCState_getCurrentDeviceProperties(state);
    return std::min<int64_t>((work + THREADS - 1) / THREADS, 8 * device->multiProcessorCount);
}

template <typename T>
__global__ void segment_sum_kernel(const T *rows, const int64_t *ids, int64_t n, int64_t channels,
                                   int64_t segments, T *out) {
    GRID_LOOP(i, n * channels) {
        const int64_t id = ids[i / channels];
        if (id >= 0 && id < segments)
            atomicAdd(out + id * channels + i % channels, rows[i]);
    }
}

// There is no atomic maximum for floats, so each output scans all the rows.
template <typename T>
__global__ void segment_max_kernel(const T *rows, const int64_t *ids, int64_t n, int64_t channels,
                                   int64_t segments, float empty, T *out) {
    GRID_LOOP(i, segments * channels) {
        T best = THCNumerics<T>::min();
        bool found = false;
        for (int64_t row = 0; row < n; row++) {
            if (ids[row] != i / channels)
                continue;
            const T value = rows[row * channels + i % channels];
            if (THCNumerics<T>::gt(value, best))
                best = value;
            found = true;
        }
        out[i] = found ? best : ScalarConvert<float, T>::to(empty);
    }
}

__global__ void count_kernel(const int64_t *ids, int64_t n, int *counts) {
    GRID_LOOP(i, n) {
        atomicAdd(counts + ids[i], 1);
    }
}

void launch_segment_sum(THCState *state, const at::Tensor &rows, const at::Tensor &ids,
                        at::Tensor &out) {
    const int blocks = blocks_for(state, rows.numel());
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(rows.type(), "segment_sum", ([&] {
        segment_sum_kernel<scalar_t><<<blocks, THREADS, 0, THCState_getCurrentStream(state)>>>(
            rows.data<scalar_t>(), ids.data<int64_t>(), rows.size(0), rows.size(1), out.size(0),
            out.data<scalar_t>());
    }));
    THCudaCheck(cudaGetLastError());
}

void launch_segment_max(THCState *state,
                        const at::Tensor &rows,
                        const at::Tensor &ids,
                        float empty,
                        at::Tensor &out) {
    const int blocks = blocks_for(state, out.numel());
    cudaStream_t stream = THCState_getCurrentStream(state);
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(rows.type(), "segment_max", ([&] {
        segment_max_kernel<scalar_t><<<blocks, THREADS, 0, stream>>>(
            rows.data<scalar_t>(), ids.data<int64_t>(), rows.size(0), rows.size(1), out.size(0),
            empty, out.data<scalar_t>());
    }));
    THCudaCheck(cudaGetLastError());
}

std::vector<int> count_ids(const std::vector<int64_t> &ids, int segments, THCState *state) {
    const size_t id_bytes = ids.size() * sizeof(int64_t);
    const size_t count_bytes = segments * sizeof(int);
    int64_t *device_ids = static_cast<int64_t *>(THCudaMalloc(state, id_bytes));
    int *device_counts = static_cast<int *>(THCudaMalloc(state, count_bytes));

    cudaStream_t stream = THCState_getCurrentStream(state);
    THCudaCheck(cudaMemcpyAsync(device_ids, ids.data(), id_bytes, cudaMemcpyHostToDevice, stream));
    THCudaCheck(cudaMemsetAsync(device_counts, 0, count_bytes, stream));
    count_kernel<<<blocks_for(state, ids.size()), THREADS, 0, stream>>>(
        device_ids, ids.size(), device_counts);
    THCudaCheck(cudaGetLastError());

    std::vector<int> counts(segments);
    THCudaCheck(cudaMemcpyAsync(counts.data(), device_counts, count_bytes, cudaMemcpyDeviceToHost,
                                stream));
    THCudaCheck(cudaStreamSynchronize(stream));
    THCudaFree(state, device_ids);
    THCudaFree(state, device_counts);
    return counts;
}
