"""Whose fault it is that a module did not import: the project's, a package's or the machine's."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from migrator.catalogue.index import python
from migrator.program.python.repository import Repository
from migrator.syntax.scripts import Script
from migrator.verify.diagnostics import explanation
from migrator.verify.modules.installed import InstalledFiles
from migrator.verify.modules.naming import SearchPath
from migrator.verify.modules.pins import pin_advice

_NO_GPU = re.compile(
    r"no NVIDIA driver|not compiled with CUDA|No CUDA GPUs|libcuda\.so|no CUDA-capable device"
    r"|CUDA driver|Invalid device id|deserialize object on a CUDA device|0 active drivers"
)
_ABOUT_GPU = re.compile(r"(?i)\b(cuda|gpus?)\b")
_NO_DATA = {"FileNotFoundError", "NotADirectoryError", "URLError", "ConnectionError", "gaierror"}
_ASKS_MACHINE = re.compile(r"\benviron\[|^assert .*\b(exists|is_?dir|is_?file)\(|\binput\(")
_CODE_FILE = re.compile(r"\.(so|c|cc|cpp|cu|cuh|h)\b(?![./])")
_DECLARED = re.compile(r"""(?:Extension|set_source)\(\s*(?:name\s*=\s*)?['"]([\w.]+)""")
# The interpreter knows only the modules that it has.
_LOST_BY_PYTHON = {
    "3.0": "__builtin__ BaseHTTPServer commands ConfigParser copy_reg cPickle cStringIO HTMLParser "
    "httplib Queue sets SocketServer StringIO thread Tkinter urllib2 urlparse xmlrpclib",
    "3.9": "dummy_threading",
    "3.10": "formatter parser symbol",
    "3.12": "asynchat asyncore distutils imp smtpd",
    "3.13": "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 pipes sndhdr sunau telnetlib uu",
}


class Frame(NamedTuple):
    file: str
    line: int
    module: str = ""
    text: str = ""


class Package(NamedTuple):
    name: str
    """Of the top-level module."""
    file: str
    is_standard: bool
    distribution: str
    version: str

    @property
    def title(self) -> str:
        return f"`{self.distribution}` {self.version}" if self.distribution else f"`{self.name}`"

    @property
    def is_platform(self) -> bool:
        """What the project is being ported to, so that a pin is no way out."""
        return self.is_standard or python.library_of(self.name) is not None


@dataclass(frozen=True)
class Failure:
    """As the child describes it."""

    kinds: Sequence[str]
    """The exception's class and its bases. Empty if the interpreter died."""
    message: str
    frames: Sequence[Frame]
    """The innermost last."""
    missing: str = ""
    """The module that was not found."""
    lacking: Package | None = None
    """The package that was found, and has no such name, submodule or parameter."""
    raiser: Package | None = None
    """The third-party package that the project called last, if it failed by itself."""
    has_gpu: bool = False

    @property
    def text(self) -> str:
        return ": ".join(filter(None, (*self.kinds[:1], self.message)))


class Verdict(NamedTuple):
    outcome: Literal["failed", "unchecked"]
    reason: str
    rule: str = ""
    """Empty if there is nothing to mend."""
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Judge:
    repository: Repository
    search_path: SearchPath
    installed: InstalledFiles
    top: Path
    built: Collection[str]
    """The names of the binaries that import."""
    builders: Collection[Path]
    """The scripts that made them."""
    is_unbuilt: Callable[[str], bool]

    def verdict(self, failure: Failure, importer: Script) -> Verdict:
        """`importer` is the project's file that ran last."""
        if reason := _machine_lacks(failure):
            return Verdict("unchecked", reason)
        if failure.missing and (verdict := self._of_missing(failure, importer)):
            return verdict
        if name := self._unbuilt_member(failure, importer):
            return Verdict("unchecked", f"it needs the extension `{name}`, which was not built")
        if (package := failure.raiser) and (
            self._is_third_party(package) or package.name == "torchvision"
        ):
            details = ["It may be too old for this PyTorch, NumPy or Python, or lack a library."]
            reason = f"the package {package.title} fails: {failure.text}"
            return Verdict("unchecked", reason, "verify-changed-package", details)
        if (package := failure.lacking) and self._is_third_party(package):
            if not self.search_path.holds(importer, package.name):
                return self._of_changed(package, failure)
        own = [frame.text for frame in failure.frames if self.installed.is_ours(frame.file)]
        details = explanation(failure.text, *own[-1:])
        if package and package.is_standard:
            details.append(f"`{package.name}` is part of Python, whose present release lacks this.")
        return Verdict("failed", failure.text, "verify-module", details)

    def _of_missing(self, failure: Failure, importer: Script) -> Verdict | None:
        name, is_direct = failure.missing, failure.raiser is None
        first, last = name.partition(".")[0], name.rpartition(".")[2]
        is_foreign = self._is_foreign(name, importer)
        if is_direct and (parts := [b for b in self.built if last in b.split(".")]):
            if not is_foreign and not (failure.lacking and self._is_third_party(failure.lacking)):
                details = [f"The build installs the extension as `{parts[0]}`."]
                return Verdict("failed", failure.text, "verify-module", details)
        if is_direct and (is_foreign or self.is_unbuilt(last)):
            return Verdict("unchecked", f"it needs the extension `{name}`, which was not built")
        if failure.lacking and failure.lacking.is_standard and first == name:
            return Verdict("unchecked", f"this interpreter was built without `{name}`")
        if first != name:
            return None
        if release := next((r for r, lost in _LOST_BY_PYTHON.items() if name in lost.split()), ""):
            details = [f"`{name}` was removed in Python {release}."]
            return Verdict("failed", failure.text, "verify-module", details) if is_direct else None
        is_private = name.startswith("_") and self.repository.is_native(importer, name)
        if is_direct and (is_private or self.search_path.holds(importer, name)):
            details = [f"`{name}` is the project's own, and is not found from here."]
            return Verdict("failed", failure.text, "verify-module", details)
        user = f", which {failure.raiser.title} needs," if failure.raiser else ""
        reason = f"the third-party package `{name}`{user} is not installed"
        return Verdict("unchecked", reason, "verify-missing-package")

    def _unbuilt_member(self, failure: Failure, importer: Script) -> str:
        """`from . import binary` fails as if the package lacked a name."""
        found = re.match(r"cannot import name '(\w+)'(?:.*? '([\w.]+)')?", failure.message)
        if not found or not failure.lacking or not self.installed.is_ours(failure.lacking.file):
            return ""
        is_built = any(found[1] in name.split(".") for name in self.built)
        is_package = failure.lacking.file.endswith("__init__.py")
        is_foreign = self._is_foreign(".".join(filter(None, found.group(2, 1))), importer)
        is_unbuilt = is_foreign or (not is_built and self.is_unbuilt(found[1]))
        return found[1] if is_package and is_unbuilt else ""

    def _is_foreign(self, name: str, importer: Script) -> bool:
        """Whether a script beside or above the file builds that with no PyTorch, as cffi does."""
        return any(
            importer.path.is_relative_to(script.path.parent)
            and "torch" not in script.words
            and script.path not in self.builders
            and any(_may_be_same(name, declared) for declared in _DECLARED.findall(script.text))
            for script in self.repository.with_word(name.rpartition(".")[2])
        )

    def _of_changed(self, package: Package, failure: Failure) -> Verdict:
        files = (script.path for script in self.repository.scripts)
        details = []
        if package.distribution:
            details = pin_advice(package.distribution, package.version, self.top, files)
        cause = failure.message.replace(f" ({package.file})", "")
        reason = f"the package {package.title} has changed: {cause}"
        return Verdict("unchecked", reason, "verify-changed-package", details)

    def _is_third_party(self, package: Package) -> bool:
        return not package.is_platform and not self.installed.is_ours(package.file)


def _machine_lacks(failure: Failure) -> str:
    kinds, text = set(failure.kinds), failure.text
    line = failure.frames[-1].text if failure.frames else ""
    is_refusal = bool(kinds & {"AssertionError", "RuntimeError", "SystemExit"}) or (
        line.startswith("raise") and "ImportError" not in kinds
    )
    is_build = "Error building extension" in text
    if not failure.has_gpu and not is_build:
        if _NO_GPU.search(text) or (is_refusal and _ABOUT_GPU.search(f"{text} {line}")):
            return "it needs a GPU as it loads"
    if "SystemExit" in kinds and any(frame.module == "argparse" for frame in failure.frames):
        return "it needs arguments as it loads"
    if "SystemExit" in kinds and failure.message in ("", "0"):
        return "it ends the program as it loads"
    is_absent = kinds & _NO_DATA and not _CODE_FILE.search(text)
    is_unset = kinds & {"KeyError", "AssertionError", "EOFError"} and _ASKS_MACHINE.search(line)
    return f"it needs data or settings as it loads ({text})" if is_absent or is_unset else ""


def _may_be_same(one: str, other: str) -> bool:
    """Two dotted names, which may start from different folders."""
    return all(a == b for a, b in zip(one.split(".")[::-1], other.split(".")[::-1], strict=False))
