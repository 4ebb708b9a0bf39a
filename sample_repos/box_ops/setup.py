from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, BuildExtension, CppExtension, CUDAExtension

if CUDA_HOME is None:
    extension = CppExtension('box_ops._C', ['csrc/box_ops.cpp'])
else:
    extension = CUDAExtension(
        'box_ops._C',
        ['csrc/box_ops.cpp', 'csrc/box_ops_cuda.cu'],
        define_macros=[('WITH_CUDA', None)],
    )

setup(
    name='box_ops',
    version='0.1',
    packages=['box_ops'],
    ext_modules=[extension],
    cmdclass={'build_ext': BuildExtension},
)
