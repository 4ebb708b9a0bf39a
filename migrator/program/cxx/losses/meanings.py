"""Which of a library's names a word in the code stands for. A word in doubt stands for none."""

from migrator.catalogue import index
from migrator.catalogue.index import Kind, Library
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.frameworks import OTHER_FRAMEWORKS
from migrator.program.cxx.headers import INSTALLED_HEADER
from migrator.program.cxx.losses.loss import LIBRARIES, Loss, accepts, exists, loss_of
from migrator.program.cxx.losses.own_names import is_own, is_own_member
from migrator.program.cxx.provenance import comes_from_torch
from migrator.program.cxx.scopes import full_names, lookup
from migrator.program.cxx.types import TORCH_NAMESPACES, Types
from migrator.program.project import Project, is_compiled
from migrator.syntax.cxx import declarations
from migrator.syntax.cxx.calls import Name, callee_around
from migrator.syntax.cxx.ctype import TENSOR, CType
from migrator.syntax.cxx.lexical import WORD, token_after, token_before
from migrator.syntax.cxx.unit import Unit

# The prefixes that keep a library's global names apart from everybody else's.
_PREFIXES = {
    Library.TORCH: lazy_regex(r"_*(AT|ATEN|C10|TORCH|CAFFE2)_|THC?(_|[A-Z]+[a-z])"),
    Library.CUDA: lazy_regex(r"_*(cuda|cu|CU|nvtx)[A-Z_a-z]|_*(CUDA|CUDART|CUB|THRUST|NVTX)_"),
    Library.NUMPY: lazy_regex(r"_?(NPY_|npy_|Npy|Py(Array|UFunc|DataType|DataMem|Types))"),
}
_SEVERAL_WORDS = lazy_regex(r"(?!_).*([a-z][A-Z]|_[A-Za-z]).*")
# `CType` spells each of these `at`.
_OF_TORCH = frozenset({"at", "c10", "torch", "Tensor", "Variable"})
_CLASS_HOMES = ("at", "c10", "at::cuda", "c10::cuda", "torch", "torch::autograd")
# Until 1.3 it had methods that `Tensor` lacked. `CType` takes the two for one.
_VARIABLE = "torch::autograd::Variable"


def loss_at(project: Project, name: Name, library: Library, kind: Kind) -> Loss | None:
    if name.is_macro_parameter or name.is_pasted:
        return None
    if library is not Library.TORCH and _is_evidently_others(name):
        return None
    if name.access:
        loss = _of_member(project, name, library) if kind is Kind.CXX else None
    elif kind is Kind.MACRO:
        loss = None if name.scopes else _of_macro(project, name, library)
    else:
        loss = _of_name(project, name, library)
    return loss if loss and _is_expanded(project, name) else None


def _is_evidently_others(name: Name) -> bool:
    """Spares loading the sections of CUDA and NumPy, whose structs have fields and no methods."""
    if name.access:
        return name.arguments is not None
    return bool(name.scopes) and name.scopes[0] in (*TORCH_NAMESPACES, "std")


def _of_macro(project: Project, name: Name, library: Library) -> Loss | None:
    loss = loss_of(library, Kind.MACRO, [name.word])
    if loss is None or not _is_librarys(project, name, loss) or is_own(project, name):
        return None
    return loss


def _of_name(project: Project, name: Name, library: Library) -> Loss | None:
    spellings = _spellings(project, name)
    loss = loss_of(library, Kind.CXX, spellings, argument_count(project, name))
    if loss is None and name.arguments and not name.scopes and library is Library.TORCH:
        loss = _by_arguments(project, name, spellings)
    if loss is None or is_own(project, name):
        return None
    return loss if name.scopes or _is_librarys(project, name, loss) else None


def _by_arguments(project: Project, name: Name, spellings: set[str]) -> Loss | None:
    """A call with a tensor finds the functions of `at`, whatever namespaces are open."""
    wider = {*spellings, f"at::{name.word}"}
    loss = loss_of(Library.TORCH, Kind.CXX, wider, argument_count(project, name))
    return loss if loss and takes_tensor(project, name) else None


def _spellings(project: Project, name: Name) -> set[str]:
    paths = full_names(project, name)
    if name.scopes and (alias := _aliased(project, name)):
        paths = frozenset(path + name.scopes[1:] for path in alias)
    return {"::".join((*path, name.word)) for path in paths}


def _aliased(project: Project, name: Name) -> set[tuple[str, ...]]:
    """The classes that the first qualifier may name, if it is an alias that the project makes."""
    first = Name(name.unit, name.scopes[0], name.qualified_span.start)
    found = set()
    may_be_alias = any(_may_be_alias(project, r, first.word) for r in project.roots(name.unit))
    for alias in lookup(project, first, (declarations.Kind.ALIAS,)) if may_be_alias else ():
        node = alias.type_node
        if named := node and Name.ending_at(alias.unit, node.end_byte, node.start_byte):
            found |= {(*path, named.word) for path in full_names(project, named)}
    return found


@remembered
def _may_be_alias(project: Project, root: Unit, word: str) -> bool:
    """Spares parsing every file that says `std::` or `at::`."""
    return any(word in unit.words and _stands_alone(unit, word) for unit in project.closure(root))


@remembered
def _stands_alone(unit: Unit, word: str) -> bool:
    """Whether it is ever more than a qualifier, a namespace or a member."""
    return any(
        token_after(unit.code, at + len(word))[0] != "::"
        and token_before(unit.code, at)[0] not in ("namespace", ".", "->")
        for at in unit.occurrences(word)
    )


def _of_member(project: Project, name: Name, library: Library) -> Loss | None:
    word, count = name.word, argument_count(project, name)
    if library is Library.TORCH and accepts(library, f"{TENSOR.name}::{word}", count):
        return None  # the common case, which is not worth working out a type for
    of_tensor = loss_of(library, Kind.CXX, [f"{TENSOR.name}::{word}"], count) or loss_of(
        library, Kind.CXX, [f"{_VARIABLE}::{word}"], count
    )
    is_gone = of_tensor is not None and of_tensor.arguments is None
    if library is Library.TORCH and not is_gone and _OF_TORCH.isdisjoint(name.unit.words):
        return None  # such as `size()`, in a library's header that PyTorch code includes
    owner = Types.of_project(project).of_receiver(name)
    if owner is None:
        return of_tensor if of_tensor and _only_tensors_have(project, name, of_tensor) else None
    if owner == TENSOR:
        return of_tensor
    if owner.pointers or project.own_definitions(name.unit, owner.name.rpartition("::")[2]):
        return None
    return loss_of(library, Kind.CXX, (f"{home}::{word}" for home in _classes(owner)), count)


def _classes(owner: CType) -> list[str]:
    if not owner.name.startswith("at::"):
        return [owner.name]
    return [home + owner.name.removeprefix("at") for home in _CLASS_HOMES]


def _only_tensors_have(project: Project, name: Name, loss: Loss) -> bool:
    """For an object of unknown type: an operator that is gone, and no class that may have it."""
    if loss.arguments is not None or not name.arguments or not name.receiver:
        return False
    if not is_operator(name.word) or is_own_member(project, name):
        return False
    is_torchs = comes_from_torch(project, name.unit, name.receiver)
    return _sees_only_known_headers(project, name.unit) if is_torchs is None else is_torchs


def _is_librarys(project: Project, name: Name, loss: Loss) -> bool:
    """Whether nothing else can supply a word that has no qualifier."""
    if any(exists(other, kind, name.word) for other, kind in _other_globals(loss)):
        return False
    if _may_be_pasted(project, name):
        return False
    if "::" not in loss.name and _PREFIXES[loss.library].match(name.word):
        return True
    if not _sees_only_known_headers(project, name.unit):
        return False
    if "::" not in loss.name:
        # A short name may as well be the system's, whose names the index does not hold.
        return bool(_SEVERAL_WORDS.fullmatch(name.word))
    is_plain = "_" not in name.word or ("std",) in full_names(project, name)
    may_be_standard = name.word.islower() and is_plain
    if may_be_standard or (loss.arguments is not None and loss.library is Library.TORCH):
        return is_operator(name.word) and takes_tensor(project, name)
    return True


def _other_globals(loss: Loss) -> list[tuple[Library, Kind]]:
    """A macro may have become a function, or have been one library's copy of another's."""
    pairs = [(library, kind) for library in LIBRARIES for kind in (Kind.MACRO, Kind.CXX)]
    return [pair for pair in pairs if pair != (loss.library, loss.kind)]


def is_operator(word: str) -> bool:
    return (
        index.entry(Library.TORCH, Kind.OPERATOR, f"aten::{word.removesuffix('_out')}") is not None
    )


def takes_tensor(project: Project, name: Name) -> bool:
    return any(
        Types.of_project(project).of(name.unit, argument) == TENSOR
        for argument in name.argument_spans
    )


def argument_count(project: Project, name: Name) -> int | None:
    """None unless it is a call, and neither a pack nor a macro may stand for several arguments."""
    if name.arguments is None or _is_cut(name):
        return None
    for text in map(name.unit.spelling, name.argument_spans):
        if text.endswith(("...", "__VA_ARGS__")):
            return None
        word = WORD.match(text)
        macros = project.macros(name.unit, word[0]) if word else []
        if any("," in unit.spelling(macro.body) for unit, macro in macros):
            return None
    return len(name.argument_spans)


def _is_cut(name: Name) -> bool:
    """Whether a comma may be between template arguments, as in `f(size_v<A, B>)`."""
    texts = (name.unit.spelling(span).replace("->", "") for span in name.argument_spans)
    return any(text.count(">") > text.count("<") for text in texts)


def _may_be_pasted(project: Project, name: Name) -> bool:
    """A bare word among a macro's arguments may become part of a name, or a string."""
    callee = callee_around(name.unit, name.offset)
    is_bare = name.before in ("(", ",") and name.after in (",", ")") and not name.arguments
    if callee is None or not is_bare:
        return False
    macros = project.macros(name.unit, callee.word)
    return any("#" in unit.spelling(macro.body) for unit, macro in macros)


def _is_expanded(project: Project, name: Name) -> bool:
    """False in the body of a macro that nothing uses."""
    pending, seen = [name], {name}
    for use in pending:
        macro = use.unit.macro_at(use.offset)
        if macro is None:
            return True
        further = set(project.expansions(use.unit, macro)) - seen
        pending += further
        seen |= further
    return False


@remembered
def _sees_only_known_headers(project: Project, unit: Unit) -> bool:
    if not any(map(is_compiled, project.roots(unit))) and not project.includes(unit):
        return False  # a fragment, which takes its names from a file that is not here
    headers = project.external_headers(unit)
    return OTHER_FRAMEWORKS.isdisjoint(unit.words) and all(map(INSTALLED_HEADER.fullmatch, headers))
