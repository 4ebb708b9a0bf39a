"""Code that looks like a known fault, and builds and runs as it is."""

from tests.support.migration import TORCH, migrated

SETUP = "from torch.utils.cpp_extension import CppExtension\nCppExtension('ops', {})\n"


def test_c_may_put_a_member_behind_a_flexible_array(tmp_path):
    files = {
        "link.c": "#include <linux/ethtool.h>\n"
        "int f() { struct { struct ethtool_stats head; __u64 v[8]; } q; return q.v[0]; }\n",
        "ops.cpp": TORCH,
        "setup.py": SETUP.format(["ops.cpp", "link.c"]),
    }
    assert "flexible-member" not in migrated(tmp_path, files).rules


def test_the_gpu_needs_no_gil(tmp_path):
    text = (
        "void finish(at::Tensor x) { while (cudaEventQuery(done)) std::this_thread::yield(); }\n"
        'PYBIND11_MODULE(ops, m) { m.def("finish", &finish); }\n'
    )
    assert "gil-wait" not in migrated(tmp_path, TORCH + text).rules


def test_a_header_of_settings_needs_no_toolkit(tmp_path):
    files = {
        "setup.py": SETUP.format(["ops.cpp"]),
        "ops.cpp": TORCH + "#include <ATen/cuda/CUDAConfig.h>\n",
    }
    assert migrated(tmp_path, files).files == files
