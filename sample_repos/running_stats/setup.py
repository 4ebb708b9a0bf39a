from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name='running_stats',
    version='0.1',
    packages=['running_stats'],
    ext_modules=[CppExtension('running_stats._C', ['csrc/running_stats.cpp'])],
    cmdclass={'build_ext': BuildExtension},
)
