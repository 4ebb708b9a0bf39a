from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

nvcc_flags = [
    '-O2',
    '-std=c++11',
    '-gencode', 'arch=compute_35,code=sm_35',
    '-gencode=arch=compute_61,code=sm_61',
]

setup(
    name='dense_layer',
    packages=['dense_layer'],
    ext_modules=[
        CUDAExtension(
            'dense_layer._C',
            ['csrc/dense.cpp', 'csrc/row_sums.cu'],
            include_dirs=['include'],
            extra_compile_args={'cxx': ['-O0', '-std=c++11'], 'nvcc': nvcc_flags},
        ),
    ],
    cmdclass={'build_ext': BuildExtension},
)
