"""How architectures are written, as nvcc's flags and as items of a list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.builds.gpus.plan import Entry
from migrator.checks.builds.gpus.targets import Architecture, oldest_gpu
from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.core.target import GPUS

_VARIABLE = r"\$+(?:\{[^{}\n]*\}|\((?:[^()\n]|\([^()\n]*\))*\)|\w+)"
_NAME = re.compile(r"(?<![A-Za-z0-9])(sm|compute|lto)_(\d{2,3})([af]?)\b")
_GPU = rf"(?:(?:sm|compute|lto)_(?:\d{{2,3}}[af]?\b|(?:{_VARIABLE})+)|{_VARIABLE})"
_SOME = rf"{_GPU}(?:,{_GPU})*"
_CODES = rf"""(?:\[{_SOME}\]|\\*"{_SOME}\\*"|'{_SOME}'|{_SOME})"""
_IS = r"""(?:=|["']?(?:\s|\\\n|;)+)["']?"""
OPTIONS = {
    "gencode": r"--?gencode|--generate-code",
    "arch": r"--?arch|--gpu-architecture",
    "code": r"-code|--gpu-code",
}
VALUES = {
    "gencode": rf"arch={_GPU},code={_CODES}|code={_CODES},arch={_GPU}",
    "arch": rf"{_GPU}|native\b|all(?:-major)?\b",
    "code": _CODES,
}
_FLAG = lazy_regex(
    r"(?:(?<![\w-])|(?<=:-))(?:"
    + "|".join(rf"(?:{OPTIONS[name]}){_IS}(?P<{name}>{VALUES[name]})" for name in OPTIONS)
    + r")(?![\w,$%{])"
)
_VIRTUAL = re.compile(r"(?<=arch=)\w+")
_FAMILIES = {
    "Kepler+Tesla": "37", "Kepler": "35", "Maxwell+Tegra": "53", "Maxwell": "50 52",
    "Pascal": "60 61", "Volta+Tegra": "72", "Volta": "70", "Turing": "75", "Ampere+Tegra": "87",
    "Ampere": "80 86", "Ada": "89", "Hopper": "90", "Blackwell+Tegra": "110",
    "Blackwell": "100 103 120 121", "Rubin": "107",
}  # fmt: skip
_ITEM_TEXT = (
    r"(?:(?P<prefix>sm_|compute_)?(?P<number>\d\d?\.\d|\d{2,3})(?P<suffix>[af]?)(?:\(\d\.\d\))?"
    rf"|(?P<family>{'|'.join(map(re.escape, _FAMILIES))}))(?P<kind>\+PTX|-real|-virtual)?"
)
_ITEM = lazy_regex(rf"(?:(?<![\w.+/$-])|(?<=:-)){_ITEM_TEXT}(?![\w.+/-])")
_CMAKE_LIST = "CUDA_ARCHITECTURES|CUDAARCHS"
LIST_NAME = re.compile(
    rf"{_CMAKE_LIST}|TORCH_CUDA_ARCH_LIST|(?i:select_nvcc_arch_flags)\s*\(\s*\w+"
)
_LIST_VALUE = lazy_regex(
    rf"""\}}?(?::[A-Z]+=|[ \t]*[:?+]*=|:-|\s)((?:{_ITEM_TEXT}|{_VARIABLE}|[\s;,"']|\\[\n;"])+)"""
)


def flag_entries(text: str, within: Span) -> Iterator[Entry]:
    for flag in _FLAG.finditer(text, *within):
        start, end = flag.span()
        # The quote that opens the value alone closes after it.
        closing = text[end : min(end + 1, within.end)]
        if closing in ("'", '"') and flag[0].count(closing) % 2:
            end += 1
        option = flag.lastgroup or ""
        entry = value_entry(text, Span(*flag.span(option)), option)
        if entry.raised:
            entry.raised = text[start : entry.span.start] + entry.raised + text[flag.end() : end]
        entry.span = Span(start, end)
        yield entry


def value_entry(text: str, span: Span, option: str) -> Entry:
    """For the value of a flag, without its option."""
    value = text[span.start : span.end]
    entry = Entry(span, _targets(value, option), option=option)
    if "$" not in value and any(rejected_names(value, Span(0, len(value)))):
        entry.raised = _raised(value, option)
        entry.raised_targets = _targets(entry.raised, option)
    return entry


def rejected_names(text: str, within: Span) -> Iterator[Span]:
    for name in _NAME.finditer(text, *within):
        if _is_rejected(name):
            yield Span(*name.span())


def ptx_flag(flag: str) -> str:
    """A `-gencode` like this one, for PTX. Its numbers may be variables."""
    if virtual := re.search(r"arch=(compute_\d+)\b", flag):
        return re.sub(rf"code={_CODES}", f"code={virtual[1]}", flag)
    return flag.replace("code=sm_", "code=compute_")


def with_ptx(flag: str) -> str:
    """This `-gencode`, for PTX too."""
    virtual = re.search(rf"arch=({_GPU})", flag)

    def extended(codes: re.Match[str]) -> str:
        listed = codes[1].strip("[]\\\"'")
        return f"code=[{listed},{virtual[1]}]" if virtual else codes[0]

    return re.sub(rf"code=({_CODES})", extended, flag)


def _is_rejected(name: re.Match[str]) -> bool:
    return int(name[2]) in GPUS and Architecture(int(name[2]), is_ptx=False).is_rejected


def _targets(value: str, option: str) -> tuple[Architecture, ...]:
    if "$" in value:
        return ()
    names = _NAME.findall(_VIRTUAL.sub("", value))
    targets = [
        Architecture(int(number), kind == "compute", suffix) for kind, number, suffix in names
    ]
    if option == "arch":
        targets += [Architecture(target.number, is_ptx=True) for target in targets]
    return tuple(targets)


def _raised(value: str, option: str) -> str:
    if option == "arch":
        return _NAME.sub(rf"\1_{oldest_gpu()}", value)
    virtual = _NAME.match(found[0]) if (found := _VIRTUAL.search(value)) else None
    ptx = virtual[0] if virtual and not _is_rejected(virtual) else f"compute_{oldest_gpu()}"
    raised = _NAME.sub(lambda name: ptx if _is_rejected(name) else name[0], value)
    return re.sub(
        r"(?:(?:sm|compute|lto)_\w+,)+(?:sm|compute|lto)_\w+",
        lambda codes: ",".join(dict.fromkeys(codes[0].split(","))),
        raised,
    )


@dataclass(frozen=True)
class Use:
    """What a build makes of the items of a list."""

    list_name: str = ""
    """The variable that gets them. Without one, they are put into flags."""
    has_ptx: bool = False
    """Whether such a flag asks for PTX."""
    takes_numbers: bool = True
    """False where the flag leaves `sm_` to the item, so that a bare number is something else."""


def list_value(text: str, offset: int) -> Span | None:
    """The items and variables that follow a list's name, which ends at `offset`."""
    value = _LIST_VALUE.match(text, offset)
    return Span(*value.span(1)) if value else None


def item_entries(text: str, within: Span, use: Use) -> Iterator[Entry]:
    for item in _ITEM.finditer(text, *within):
        digits = _FAMILIES.get(item["family"]) or item["number"].replace(".", "")
        numbers = [int(number) for number in digits.split()]
        if GPUS.keys() >= set(numbers) and (use.takes_numbers or item["prefix"]):
            yield _item_entry(item, numbers, use)


def _item_entry(item: re.Match[str], numbers: list[int], use: Use) -> Entry:
    family, kind = item["family"], item["kind"] or ""
    is_for_torch = _is_for_torch(use.list_name)
    if use.list_name and not is_for_torch:
        has_ptx = kind != "-real"
    else:
        has_ptx = use.has_ptx or kind == "+PTX" or (bool(family) and "+" not in family)
    targets = _item_targets(numbers, item["suffix"] or "", has_ptx=has_ptx)
    entry = Entry(Span(*item.span()), targets, list_name=use.list_name)
    if targets[0].is_rejected:
        is_dotted = is_for_torch or bool(family) or "." in item["number"]
        ending = "+PTX" if is_for_torch else kind.replace("-real", "")
        entry.raised = (
            f"{item['prefix'] or ''}{oldest_gpu() / 10 if is_dotted else oldest_gpu()}{ending}"
        )
        entry.raised_targets = _item_targets(
            [oldest_gpu()], "", has_ptx=has_ptx or bool(use.list_name)
        )
    return entry


def _is_for_torch(list_name: str) -> bool:
    """Whether the list has items like `8.0+PTX`, where CMake's own has `80-real`."""
    return bool(list_name) and not re.fullmatch(_CMAKE_LIST, list_name)


def _item_targets(numbers: list[int], suffix: str, *, has_ptx: bool) -> tuple[Architecture, ...]:
    code = [Architecture(number, is_ptx=False, suffix=suffix) for number in numbers]
    return (*code, *[code[-1]._replace(is_ptx=True)] * has_ptx)


def item_with_ptx(item: str, entry: Entry) -> str:
    """To CMake, a bare number means code and PTX."""
    return f"{item}+PTX" if _is_for_torch(entry.list_name) else item.removesuffix("-real")
