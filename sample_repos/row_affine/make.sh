#!/bin/sh
set -e
rm -rf _ext
cd src
echo "Compiling the kernel with nvcc..."
nvcc -c -o kernel.cu.o row_affine_cuda.cu -x cu -Xcompiler -fPIC -arch=sm_35 -DTHREADS=128
cd ..
python build.py
