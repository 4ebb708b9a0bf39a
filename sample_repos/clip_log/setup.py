from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

sources = ['csrc/clip.cpp', 'csrc/counter.cpp', 'csrc/events.cpp']

setup(
    name='clip_log',
    version='0.1',
    packages=['clip_log'],
    ext_modules=[CppExtension('clip_log._C', sources)],
    cmdclass={'build_ext': BuildExtension},
)
