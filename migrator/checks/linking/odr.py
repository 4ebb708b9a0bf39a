"""One class name with two meanings, where the linker will keep the code of only one."""

import re
from collections.abc import Iterator
from itertools import combinations

from migrator.checks.linking.duplicates import always_included, build_conditions, linked_scope
from migrator.core.fixes import Match, Note, Span
from migrator.core.grouping import group_by
from migrator.program.cxx.linking import Linked, binaries
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx.class_definitions import ClassDefinition, classes_in, namespaces_at

TORCH_CLASSES = {
    "ATen/cuda/CUDAEvent.h": ("at::cuda::CUDAEvent",),
    "ATen/cuda/CUDAGraph.h": ("at::cuda::CUDAGraph",),
    "ATen/cuda/CUDAGeneratorImpl.h": ("at::CUDAGeneratorImpl",),
    "ATen/cuda/PhiloxCudaState.h": ("at::PhiloxCudaState",),
    "ATen/cuda/ThrustAllocator.h": ("at::cuda::ThrustAllocator",),
    "ATen/cuda/detail/TensorInfo.cuh": (
        "at::cuda::detail::TensorInfo",
        "at::cuda::detail::IndexToOffset",
    ),
    "ATen/cuda/detail/IntegerDivider.cuh": (
        "at::cuda::detail::IntDivider",
        "at::cuda::detail::DivMod",
    ),
    "ATen/core/Array.h": ("at::detail::Array",),
    "ATen/core/PhiloxRNGEngine.h": ("at::philox_engine",),
    "ATen/core/Generator.h": ("at::Generator",),
    "ATen/CPUGeneratorImpl.h": ("at::CPUGeneratorImpl",),
    "ATen/AccumulateType.h": ("at::AccumulateType",),
    "ATen/TensorUtils.h": ("at::TensorArg", "at::TensorGeometryArg"),
    "c10/cuda/CUDAStream.h": ("c10::cuda::CUDAStream",),
    "c10/cuda/CUDAGuard.h": (
        *("c10::cuda::CUDAGuard", "c10::cuda::OptionalCUDAGuard", "c10::cuda::CUDAStreamGuard"),
        *("c10::cuda::OptionalCUDAStreamGuard", "c10::cuda::CUDAMultiStreamGuard"),
    ),
    "c10/core/DeviceGuard.h": ("c10::DeviceGuard", "c10::OptionalDeviceGuard"),
    "c10/core/Allocator.h": ("c10::Allocator", "c10::DataPtr"),
    "c10/core/Device.h": ("c10::Device",),
    "c10/core/Scalar.h": ("c10::Scalar",),
    "c10/core/Stream.h": ("c10::Stream",),
    "c10/util/ArrayRef.h": ("c10::ArrayRef",),
    "c10/util/BFloat16.h": ("c10::BFloat16",),
    "c10/util/Exception.h": ("c10::Error",),
    "c10/util/Half.h": ("c10::Half",),
    "c10/util/Registry.h": ("c10::Registry", "c10::Registerer"),
    "c10/util/SmallVector.h": ("c10::SmallVector",),
    "c10/util/complex.h": ("c10::complex",),
    "c10/util/intrusive_ptr.h": ("c10::intrusive_ptr", "c10::intrusive_ptr_target"),
}
_HEADER_OF = {name: header for header, names in TORCH_CLASSES.items() for name in names}
_NEEDS_CONSTRUCTOR = re.compile(r"[={]|\b(?:string|vector|map|set|Tensor|\w+_ptr|function)\b")


def pasted(file: File) -> Iterator[Match]:
    for definition in classes_in(file.unit) if binaries(file.project, file.unit) else ():
        name = definition.name
        full = "::".join((*namespaces_at(name.unit, name.offset), name.word))
        # Under an `#if`, it stands in for the class where PyTorch lacks it.
        if full in _HEADER_OF and definition.is_at_namespace_scope and not build_conditions(name):
            if all(not u.conditions_at(i.span.start) for u, i in file.project.includers(name.unit)):
                yield Match(
                    name.unit.path,
                    name.span,
                    f"PyTorch defines `{full}` too: its code and this copy's replace each other",
                    help=f"Include <{_HEADER_OF[full]}>, or move the copy to your own namespace.",
                )


def mismatches(project: Project, binary: Linked) -> Iterator[Match]:
    files = binary.files if len(binary.roots) > 1 else ()
    classes = (definition for unit in files for definition in classes_in(unit))
    for namesakes in group_by(classes, lambda definition: definition.name.word).values():
        for first, second in combinations(namesakes, 2):
            if first.unit is not second.unit and _is_one_class(project, binary, first, second):
                if clash := _clash(project, first, second):
                    merged, notes = clash
                    name = second.name
                    message = (
                        f"`{name.word}` is defined differently in {first.unit.path.name}, "
                        f"and both files will run one version of {merged}"
                    )
                    other = first.name.note("the other definition")
                    yield Match(name.unit.path, name.span, message, notes=(other, *notes))


def _is_one_class(
    project: Project, binary: Linked, first: ClassDefinition, second: ClassDefinition
) -> bool:
    """Whether the linker, and no compiler, sees both under one name."""
    if not (first.is_at_namespace_scope and second.is_at_namespace_scope):
        return False
    scope = linked_scope(project, first.name)
    if scope is None or scope != linked_scope(project, second.name):
        return False
    holders = [set(project.roots(d.unit)).intersection(binary.roots) for d in (first, second)]
    if not all(
        any(d.unit in always_included(project, root) for root in roots)
        for d, roots in zip((first, second), holders, strict=True)
    ):
        return False
    return (
        first.is_template == second.is_template
        and build_conditions(first.name) == build_conditions(second.name)
        and all(any(root.path.suffix != ".c" for root in roots) for roots in holders)
        and holders[0].isdisjoint(holders[1])
    )


def _clash(
    project: Project, first: ClassDefinition, second: ClassDefinition
) -> tuple[str, list[Note]] | None:
    """The host code that the two share by name, and that differs."""
    layouts_differ = _layout(first) != _layout(second)
    ours, theirs = _host_methods(first), _host_methods(second)
    for key, (offset, body) in ours.items():
        if key in theirs and (layouts_differ or body != theirs[key][1]):
            places = ((first, offset), (second, theirs[key][0]))
            notes = [Note(d.unit.path, at, "the linker keeps one of these") for d, at in places]
            return f"`{key[0]}`", notes
    if not layouts_differ:
        return None
    if all(any(map(_NEEDS_CONSTRUCTOR.search, d.fields)) for d in (first, second)):
        return "its constructor or destructor", []
    uses, other_uses = _containers(project, first), _containers(project, second)
    for template in sorted(uses.keys() & other_uses.keys()):
        return f"`{template}<{first.name.word}>`", [uses[template], other_uses[template]]
    return None


def _layout(definition: ClassDefinition) -> str:
    return "".join(";".join([definition.bases, *definition.fields]).split())


def _host_methods(definition: ClassDefinition) -> dict[tuple[str, str], tuple[int, str]]:
    """Device code is linked file by file, so it cannot be mixed up."""
    unit, found = definition.unit, {}
    for method in definition.methods:
        if not method.runs_on_device or method.has_specifier("__host__"):
            title = unit.spelling(Span(method.name.offset, method.parameters.opening))
            signature = ",".join(method.written_types)
            is_destructor = method.head.endswith("~")
            code = unit.code[method.parameters.closing : method.body.end]
            key = ("~" * is_destructor + title, signature.replace(" ", ""))
            found[key] = (method.name.offset, "".join(code.split()))
    return found


def _containers(project: Project, definition: ClassDefinition) -> dict[str, Note]:
    pattern = re.compile(rf"\b(?!\w+_cast\b)(\w+)\s*<\s*(?:\w+::)*{definition.name.word}\s*>")
    return {
        match[1]: Note(unit.path, match.start(), "the linker keeps one of these")
        for unit in project.roots(definition.unit)
        for match in pattern.finditer(unit.code)
    }
