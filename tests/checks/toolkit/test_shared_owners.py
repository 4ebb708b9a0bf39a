import subprocess

import pytest

from tests.support.migration import migrated, write_files
from tests.support.toolchain import build_cuda_program, compile_source, require_nvcc

SETUP = """\
from torch.utils.cpp_extension import CUDAExtension
ops = CUDAExtension("ops", ["ops.cu"])
"""
SOURCE = """\
#include <thrust/pair.h>
#include <cstdio>
#include <functional>
#include <memory>

template <typename Entry>
struct Table {
  int size;
  static auto create(int size) {
    auto deleter = [](Table* table) { std::printf("freed %d\\n", table->size); delete table; };
    return std::unique_ptr<Table, std::function<void(Table*)>>{
        size ? new Table{size} : nullptr, deleter};
  }
};

struct Index {
  using Map = Table<thrust::pair<int, int>>;
  void reserve(int size) { map = Map::create(size); }
  std::shared_ptr<Map> map;
};

int main() {
  Index index;
  for (int size : {3, 0, 5}) index.reserve(size);
}
"""


@pytest.mark.build
def test_it_compiles_and_each_table_is_freed_once(tmp_path):
    require_nvcc()
    write_files(tmp_path, {"ops.cu": SOURCE})
    assert "__to_address" in compile_source(tmp_path / "ops.cu").stderr
    migrated(tmp_path, {"ops.cu": SOURCE, "setup.py": SETUP})
    done = subprocess.run(
        [build_cuda_program(tmp_path / "ops.cu")], capture_output=True, check=True
    )
    assert done.stdout == b"freed 3\nfreed 5\n"


def test_a_type_without_thrust_is_left(tmp_path):
    source = SOURCE.replace("thrust::pair", "std::pair")
    assert migrated(tmp_path, {"ops.cu": source, "setup.py": SETUP}).text == source
