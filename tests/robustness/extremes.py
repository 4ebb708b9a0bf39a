"""Extreme files that hold legacy code, and an ordinary extension to put them in."""

from migrator.sources.limits import MAX_BRANCHES, MAX_DEPTH

HEAD = "#include <THC/THC.h>\n#include <torch/extension.h>\n"
KERNEL = "__global__ void fill(float* p, int n) { p[threadIdx.x] = n; }\n"
SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

flags = ["-std=c++14"]
{}
sources = ["binding.cpp", "neighbour.cu", "extreme.cu"]
setup(
    ext_modules=[CUDAExtension("ops", sources, extra_compile_args=flags)],
    cmdclass={{"build_ext": BuildExtension}},
)
"""
FUNCTION = """\
import ops
from torch.autograd import Function

class Run(Function):
    def forward(self, x):
        ops.run(x)
        return x

def run(x):
    return Run()(x)

"""
NEIGHBOUR = """\
__global__ void clear(float* p) { p[threadIdx.x] = 0; }
void zero(at::Tensor x) {
  clear<<<THCCeilDiv(x.numel(), 32L), 32>>>(x.data<float>());
  THCudaCheck(cudaGetLastError());
}
"""
BINDING = """\
#include <torch/extension.h>
void zero(at::Tensor x);
void run(at::Tensor x);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("zero", &zero); m.def("run", &run); }
"""


def cuda(body="", top=""):
    return (
        f"{HEAD}{KERNEL}{top}\nvoid run(at::Tensor x) {{\n  int n = x.numel();\n{body}\n"
        "  fill<<<1, 32>>>(x.data<float>(), n);\n  THCudaCheck(cudaGetLastError());\n}\n"
    )


EXTENSION = {
    "neighbour.cu": HEAD + NEIGHBOUR,
    "binding.cpp": BINDING,
    "extreme.cu": cuda(),
    "setup.py": SETUP.format(""),
}


def each(template, count):
    return "".join(template.format(i=i, next=i + 1) for i in range(count))


def nested(opening, core, closing, depth):
    return opening * depth + core + closing * depth


def else_ifs(count):
    return "if (n < 0) n = 0;\n" + each("else if (n == {i}) n = {next};\n", count)


def macro_bomb(last):
    return each("#define M{i} M{next} M{next}\n", 60) + f"#define M60 {last}\n"


def in_cuda(body="", top=""):
    return {"extreme.cu": cuda(body, top)}


def in_setup(code):
    return {"setup.py": SETUP.format(code)}


def in_wrapper(code):
    return {"wrapper.py": FUNCTION + code}


CMAKE = "find_package(Torch)\nadd_library(ops extreme.cu)\nset(CMAKE_CXX_STANDARD 14)\n"
RUNS_CMAKE = {"build.sh": "cmake .\n"}
NVCC = "nvcc -std=c++14 -arch=sm_35 -c extreme.cu -I$TORCH/torch/include\n"
MEGABYTE = 1 << 20

# The first file of each case is the extreme one.
CASES = {
    "40 MB": lambda: in_cuda(top="// a line\n" * 4 * MEGABYTE),
    "a long table": lambda: in_cuda(top="int table[] = {" + "1, 2, 3, 4,\n" * 600_000 + "};"),
    "nested calls": lambda: in_cuda(f"n = {nested('THCCeilDiv(', 'n', ', 2)', 3000)};"),
    "nested blocks": lambda: in_cuda(nested("if (n) {", "n++;", "}", 3000)),
    "unbraced ifs": lambda: in_cuda("if (n)\n" * 3000 + "THCudaCheck(cudaFree(0));"),
    "nested templates": lambda: in_cuda(top=f"static {nested('Box<', 'int', ' >', 3000)} box;"),
    "nested conditionals": lambda: in_cuda(nested("#if A\n", "n++;\n", "#endif\n", 3000)),
    "elifs": lambda: in_cuda("#if A\n" + each("#elif A == {i}\nn++;\n", 12_000) + "#endif"),
    "else ifs": lambda: in_cuda(else_ifs(12_000)),
    "a long sum": lambda: in_cuda("n = THCCeilDiv(n" + " + n" * 12_000 + ", 2);"),
    "a long method chain": lambda: in_cuda("x" + ".t()" * 3000 + ".data<float>();"),
    "a long comma expression": lambda: in_cuda("n++, " * 12_000 + "THCudaCheck(cudaFree(0));"),
    "a method chain within the limit": lambda: in_cuda("x" + ".t()" * 480 + ".data<float>();"),
    "all that the limits allow": lambda: in_cuda(
        else_ifs(MAX_BRANCHES - 1) + f"n = {nested('THCCeilDiv(', 'n', ', 2)', MAX_DEPTH - 1)};"
    ),
    "a chain of variables": lambda: in_cuda(
        "auto v0 = x;\n" + each("auto v{next} = v{i};\n", 600) + "v600.data<float>();"
    ),
    "a chain of calls": lambda: in_cuda(
        "f0(x);",
        each("void f{i}(at::Tensor x) {{ f{next}(x); }}\n", 600)
        + "void f600(at::Tensor x) { fill<<<1, 1>>>(x.data<float>(), 1); }",
    ),
    "macro bomb": lambda: in_cuda("M0", macro_bomb("THCudaCheck(cudaFree(0));")),
    "macro bomb in an initialiser": lambda: in_cuda(
        top=macro_bomb("+ 1") + "int count();\nstatic int total = count() M0;"
    ),
    "macro bomb in a condition": lambda: in_cuda(
        "#if M0\nTHCudaCheck(cudaFree(0));\n#endif\nn = THCCeilDiv(M0, 2);", macro_bomb("+ 1")
    ),
    "macro bomb with arguments": lambda: in_cuda(
        'F0("%d");',
        each("#define F{i}(s) F{next}(s); F{next}(s)\n", 60) + "#define F60(s) THError(s, n)",
    ),
    "macro cycle": lambda: in_cuda(
        "n = THCCeilDiv(A, B);", "#define A (B + B)\n#define B THCCeilDiv(A, A)"
    ),
    "include cycle": lambda: (
        in_cuda(top='#include "a.h"\nstatic int total = count();')
        | {
            "a.h": HEAD + '#include "b.h"\n#include "b.h"\n',
            "b.h": '#include "a.h"\nint count();\n',
        }
    ),
    "binary data": lambda: {"extreme.cu": cuda().encode() + bytes(range(256)) * 100},
    "unclosed comment": lambda: in_cuda("/* and then"),
    "unclosed raw strings": lambda: in_cuda('puts(R"x(a");\n' * 20_000),
    "unclosed brackets": lambda: in_cuda("THCudaCheck(g(\n" * 3000),
    "python: 40 MB": lambda: in_wrapper("x = 1\n" * 7 * MEGABYTE),
    "python: a long script": lambda: in_setup("x = [1, 2]\n" * 300_000),
    "python: nested calls": lambda: in_wrapper(nested("run(", "1", ")", 3000)),
    "python: nested lists": lambda: in_setup("flags += " + nested("[", "", "]", 3000)),
    "python: elifs": lambda: in_wrapper("if ops: pass\n" + each("elif ops == {i}: pass\n", 12_000)),
    "python: a long sum": lambda: in_setup("flags = flags" + " + flags" * 12_000),
    "python: a method chain": lambda: in_wrapper("run(1)" + ".t()" * 3000),
    "python: adjacent strings": lambda: in_setup("text = (\n" + '"a"\n' * 12_000 + ")"),
    "python: signs": lambda: in_setup("x = " + "-" * 20_000 + "1"),
    "python: imported flags": lambda: (
        in_setup("from options import flags") | {"options.py": "flags = [" + "-" * 20_000 + "1]\n"}
    ),
    "python: list bomb": lambda: in_setup("flags = flags + flags\n" * 60),
    "python: string bomb": lambda: in_setup(
        's0 = "-O2"\n' + each("s{next} = s{i} + s{i}\n", 60) + "flags += [s60]"
    ),
    "python: import cycle": lambda: (
        in_wrapper("from other import *\nfrom other import Loop\n")
        | {"other.py": "from wrapper import *\nfrom wrapper import Loop\nLoop()(Run()(1))\n"}
    ),
    "python: binary data": lambda: {"setup.py": SETUP.format("").encode() + bytes(range(256))},
    "python: unclosed string": lambda: in_setup('"""'),
    "cmake: 40 MB": lambda: {"CMakeLists.txt": CMAKE + "# a line\n" * 5 * MEGABYTE},
    "cmake: nested": lambda: (
        {"CMakeLists.txt": CMAKE + nested("if((", "A", "))", 3000)} | RUNS_CMAKE
    ),
    "cmake: elseifs": lambda: (
        {"CMakeLists.txt": CMAKE + "if(A)\n" + "elseif(B)\n" * 12_000} | RUNS_CMAKE
    ),
    "cmake: unclosed comment": lambda: {"CMakeLists.txt": CMAKE + "#[[\n" * 3000} | RUNS_CMAKE,
    "cmake: include cycle": lambda: {"a.cmake": CMAKE + "include(a.cmake)\n"} | RUNS_CMAKE,
    "make: variable bomb": lambda: {
        "Makefile": each("V{i} = $(V{next}) $(V{next})\n", 60) + "all:\n\t$(V0) " + NVCC
    },
    "shell: a long line": lambda: {"make.sh": NVCC[:-1] + " -gencode arch=compute_35" * 12_000},
    "shell: nested": lambda: {"make.sh": NVCC + nested("$(echo ", "a", ")", 3000)},
}
