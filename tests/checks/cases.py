"""The three things that can happen to a snippet: it stays, is rewritten, or is reported."""

from tests.support.migration import TORCH, migrated

INIT = "at::empty({0}, at::kCUDA)"
STREAM = "at::cuda::getCurrentCUDAStream().stream()"
ALLOCATOR = "c10::cuda::CUDACachingAllocator"


def code_of(text):
    lines = (line for line in text.splitlines() if not line.startswith("#include"))
    return "\n".join(lines).strip()


def assert_kept(folder, code):
    outcome = migrated(folder, f"{TORCH}{code}\n")
    assert outcome.text == f"{TORCH}{code}\n"
    assert outcome.blockers == []


def assert_rewritten(folder, before, after):
    outcome = migrated(folder, f"{TORCH}{before}\n")
    assert code_of(outcome.text) == after
    assert outcome.blockers == []


def assert_reported(folder, code, rule):
    outcome = migrated(folder, f"{TORCH}{code}\n")
    assert code_of(outcome.text) == code
    assert rule in {finding.rule for finding in outcome.result.remaining}
