from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name='segment_pool',
    version='0.1',
    packages=['segment_pool'],
    ext_modules=[
        CUDAExtension('segment_pool._C', ['csrc/segment_pool.cpp', 'csrc/segment_kernels.cu']),
    ],
    cmdclass={'build_ext': BuildExtension},
)
