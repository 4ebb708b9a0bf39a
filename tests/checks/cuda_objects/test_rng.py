import pytest

from tests.support.reports import reported

KERNEL = """
__global__ void noise(uint64_t seed, int n) { curandState s; curand_init(seed, 0, 0, &s); }
void f(at::CUDAGeneratorImpl* gen, uint64_t given) {
%s
}
"""


def found(folder, body):
    return reported(folder, "graph-unsafe-rng", KERNEL % body)


@pytest.mark.parametrize(
    "body",
    [
        "noise<<<1, 1>>>(given, 1);",
        "noise<<<1, 1>>>(1234, rand());",
        "auto began = time(nullptr); noise<<<1, 1>>>(given, 1);",
        "save(gen->philox_offset_per_thread());",
        "noise<<<1, 1>>>(given, buffer.get_offset());",
        "#ifdef GRAPHS\ngen->philox_cuda_state(4);\n#else\ngen->philox_engine_inputs(4);\n#endif",
    ],
)
def test_what_a_graph_replays_faithfully_is_not_reported(body, tmp_path):
    assert found(tmp_path, body) == ()


@pytest.mark.parametrize("call", ["philox_engine_inputs(4).second", "get_offset()"])
def test_an_offset_that_is_read_on_the_host(call, tmp_path):
    (finding,) = found(tmp_path, f"auto offset = gen->{call};\nnoise<<<1, 1>>>(offset, 1);")
    assert "capture fails" in finding.message
    assert [note.line for note in finding.related] == [finding.line + 1]


@pytest.mark.parametrize(
    "body",
    [
        "noise<<<1, 1>>>(std::rand(), 1);",
        "auto now = time(nullptr); int seed = now % 100; noise<<<1, 1>>>(seed, 1);",
        "std::random_device device; noise<<<1, 1>>>(device(), 1);",
        "static uint64_t calls = 0; noise<<<1, 1>>>(calls++, 1);",
    ],
)
def test_a_seed_that_a_replay_would_freeze(body, tmp_path):
    (finding,) = found(tmp_path, body)
    assert "same numbers" in finding.message
    assert len(finding.related) == 2
