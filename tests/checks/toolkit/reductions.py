"""Kernels that count on lockstep. Each is launched with one block, and leaves a sum in `out[0]`."""

HEAD = """\
__shared__ float s[256];
  const int tid = threadIdx.x;
  s[tid] = in[tid];"""
KERNEL = "__global__ void {name}(const float* in, float* out) {{\n  " + HEAD + "\n{body}}}\n"
RESULT = "  if (tid == 0) out[0] = s[0];\n"
DISTANCES = (32, 16, 8, 4, 2, 1)


def kernel(name, body, before=""):
    return before + KERNEL.format(name=name, body=body + RESULT)


def unrolled(step, distances=DISTANCES):
    return "".join(f"    {step.replace('K', str(k))}\n" for k in distances)


def tail(steps):
    return f"  __syncthreads();\n  if (tid < 32) {{\n{steps}  }}\n"


# By name: the number of threads, and the code.
SUMS = {
    "plain": (64, kernel("plain", tail(unrolled("s[tid] += s[tid + K];")))),
    "aliased": (
        64,
        kernel(
            "aliased",
            tail(
                "    volatile float* v = s;\n#pragma unroll\n"
                "    for (int k = 32; k > 0; k >>= 1) v[tid] = v[k + tid] + v[tid];\n"
            ),
        ),
    ),
    "chained": (
        64,
        kernel(
            "chained", tail("    float x = s[tid];\n" + unrolled("s[tid] = x = x + s[tid + K];"))
        ),
    ),
    "two_statements": (
        64,
        kernel(
            "two_statements",
            tail("    float x = s[tid];\n" + unrolled("x += s[tid + K]; s[tid] = x;")),
        ),
    ),
    "own_pointer": (
        64,
        kernel(
            "own_pointer", tail("    volatile float* p = s + tid;\n" + unrolled("p[0] += p[K];"))
        ),
    ),
    "by_template": (
        16,
        kernel(
            "by_template",
            "  s[tid + 16] = 0;\n  if (tid < 32) last_warp<16>(s, tid);\n",
            "template <unsigned N> __device__ void last_warp(volatile float* a, unsigned t) {\n"
            + unrolled("if (N >= 2 * K) a[t] += a[t + K];")
            + "}\n",
        ),
    ),
    "skipping": (
        256,
        kernel(
            "skipping",
            "  __syncthreads();\n  for (int k = blockDim.x / 2; k > 0; k /= 2) {\n"
            "    if (tid < k) s[tid] += s[tid + k];\n    if (k > 32) __syncthreads();\n  }\n",
        ),
    ),
    "half_warp": (
        32,
        kernel(
            "half_warp",
            f"  if (tid < 16) {{\n{unrolled('s[tid] += s[tid + K];', DISTANCES[1:])}  }}\n",
        ),
    ),
    "ragged": (
        21,
        kernel(
            "ragged",
            "  for (int k = 16; k > 0; k /= 2) {\n    const int other = tid + k;\n"
            "    if (other < blockDim.x) s[tid] += s[other];\n  }\n",
        ),
    ),
    "step_macro": (
        64,
        kernel("step_macro", tail(unrolled("ADD(K);")), "#define ADD(k) s[tid] += s[tid + (k)]\n"),
    ),
    "guarded_macro": (
        64,
        kernel(
            "guarded_macro",
            "  __syncthreads();\n" + unrolled("FOLD(s, K)"),
            "#define FOLD(a, k) if (tid < k) { a[tid] += a[tid + k]; }\n",
        ),
    ),
    "whole_macro": (
        64,
        kernel(
            "whole_macro",
            "  __syncthreads();\n  if (tid < 32) REDUCE(s, tid);\n",
            "#define REDUCE(a, t) do { \\\n" + unrolled("a[t] += a[t + K]; \\") + "  } while (0)\n",
        ),
    ),
    "step_function": (
        64,
        kernel(
            "step_function",
            tail("    for (int k = 32; k; k /= 2) add(s, k);\n"),
            "__device__ void add(float* a, int k) {\n  a[threadIdx.x] += a[threadIdx.x + k];\n}\n",
        ),
    ),
    "two_indices": (
        64,
        kernel(
            "two_indices",
            tail(unrolled("join(s, tid, tid + K);")),
            "__device__ void join(float* a, int i, int j) {\n"
            "  const float own = a[i], other = a[j];\n  a[i] = own + other;\n}\n",
        ),
    ),
    "twice": (
        32,
        kernel(
            "twice",
            "  halve(s);\n  const float total = s[0];\n  s[tid] = total / 32;\n  halve(s);\n",
            "__device__ void halve(volatile float a[]) {\n"
            + unrolled("if (threadIdx.x < K) a[threadIdx.x] += a[threadIdx.x + K];", DISTANCES[1:])
            + "}\n",
        ),
    ),
    "scan": (
        32,
        kernel(
            "scan",
            "  for (int k = 1; k < 32; k *= 2) {\n    if (tid >= k) s[tid] += s[tid - k];\n  }\n"
            "  if (tid == 0) s[0] = s[31];\n",
        ),
    ),
    "half_ported": (
        64,
        kernel("half_ported", tail(unrolled("s[tid] += s[tid + K]; __syncwarp();"))),
    ),
}
