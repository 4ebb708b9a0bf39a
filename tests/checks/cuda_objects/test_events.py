import pytest

from tests.support.reports import reported

CREATE, RECORD = "cudaEventCreate(&e);", "cudaEventRecord(e, 0);"


def timer(members="", bases="", cleanup="cudaEventDestroy(e);"):
    return f"struct Timer {bases} {{ cudaEvent_t e; {members} ~Timer() {{ {cleanup} }} }};"


@pytest.mark.parametrize(
    "source",
    [
        timer("Timer(const Timer&) = delete;"),
        timer("Timer(Timer&& other) noexcept : e(other.e) {}"),
        timer("Timer& operator=(Timer&&);"),
        timer("private: Timer(Timer const&);"),
        timer("std::mutex lock;"),
        timer("std::unique_ptr<int> count;"),
        timer("C10_DISABLE_COPY_AND_ASSIGN(Timer);"),
        timer(bases=": boost::noncopyable"),
        "struct Pinned { Pinned(const Pinned&) = delete; };" + timer("Pinned pinned;"),
        timer("int* owners;", cleanup="if (--*owners == 0) cudaEventDestroy(e);"),
        timer(cleanup="cudaEventDestroy(global);"),
        timer("void close() { cudaEventDestroy(e); }", cleanup=""),
    ],
)
def test_a_single_owner_is_not_reported(source, tmp_path):
    assert reported(tmp_path, "event-ownership", source) == ()


@pytest.mark.parametrize(
    "body",
    [
        f"cudaSetDevice(1); {CREATE} {RECORD}",
        f"cudaSetDevice(a); {CREATE} cudaSetDevice(b); {RECORD}",
        f"cudaSetDevice(0); {CREATE} cudaSetDevice(1); cudaSetDevice(0); {RECORD}",
        f"cudaSetDevice(0); {CREATE} {{ c10::cuda::CUDAGuard guard(1); }} {RECORD}",
        f"cudaSetDevice(0); {CREATE} if (never) cudaSetDevice(1); {RECORD}",
        f"cudaSetDevice(0); {CREATE} cudaSetDevice(1); cudaEventRecord(e, given);",
        f"for (int i = 0; i < n; ++i) {{ cudaSetDevice(i); {CREATE} {RECORD} }}",
    ],
)
def test_a_device_that_may_be_the_same_is_not_reported(body, tmp_path):
    assert reported(tmp_path, "event-ownership", f"void f() {{ {body} }}") == ()


@pytest.mark.parametrize(
    "source",
    [
        timer(),
        timer("Timer(const Timer&) = default;"),
        timer("std::mutex* lock;"),
        timer("void close() { cudaEventDestroy(e); }", cleanup="close();"),
        "struct Base {};" + timer(bases=": public Base"),
    ],
)
def test_a_copyable_owner(source, tmp_path):
    (finding,) = reported(tmp_path, "event-ownership", source)
    assert "each copy destroys the same event" in finding.message


def test_a_destructor_apart_from_its_class(tmp_path):
    files = {
        "lane.h": "class Lane { cudaStream_t stream; public: ~Lane(); };",
        "lane.cpp": '#include "lane.h"\nLane::~Lane() { cudaStreamDestroy(stream); }',
    }
    (finding,) = reported(tmp_path, "event-ownership", files)
    assert finding.related[0].path.endswith("lane.h")


@pytest.mark.parametrize(
    "body",
    [
        f"cudaSetDevice(0); {CREATE} cudaSetDevice(1); {RECORD}",
        f"cudaSetDevice(0); {CREATE} at::cuda::CUDAGuard guard(1); {RECORD}",
        f"cudaSetDevice(1); cudaStreamCreate(&s);cudaSetDevice(0); {CREATE} cudaEventRecord(e, s);",
        f"{CREATE} for (int i = 0; i < n; ++i) {{ cudaSetDevice(i); {RECORD} }}",
    ],
)
def test_an_event_on_another_device(body, tmp_path):
    (finding,) = reported(tmp_path, "event-ownership", f"void f() {{ {body} }}")
    assert "made on another" in finding.message
