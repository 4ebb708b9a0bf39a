"""What one rule reports in a few files, each of which includes PyTorch."""

from textwrap import dedent

from tests.support.migration import TORCH, migrated


def reported(folder, rule, files):
    files = {"source.cu": files} if isinstance(files, str) else files
    whole = {
        name: dedent(text) if name.endswith(".py") else TORCH + dedent(text)
        for name, text in files.items()
    }
    return migrated(folder, whole, select=[rule]).result.findings
