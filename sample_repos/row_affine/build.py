import os

import torch
from torch.utils.ffi import create_extension

headers = ['src/row_affine.h']
sources = ['src/row_affine.c']
objects = []
defines = []
with_cuda = torch.cuda.is_available()

if with_cuda:
    headers.append('src/row_affine_cuda.h')
    sources.append('src/row_affine_cuda.c')
    objects.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), 'src/kernel.cu.o'))
    defines.append(('WITH_CUDA', None))

ffi = create_extension(
    '_ext.row_affine',
    headers=headers,
    sources=sources,
    extra_objects=objects,
    define_macros=defines,
    extra_compile_args=['-std=c99', '-O0', '-g0'],
    with_cuda=with_cuda,
    relative_to=__file__,
)

if __name__ == '__main__':
    ffi.build()
