"""Keeping CUDA initialised for the calls that need it, now that nothing asks for a THCState."""

import re

from migrator.core.fixes import Change, NeedsInclude, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import full_names, function_name, surroundings
from migrator.program.cxx.statements import block_statement
from migrator.program.project import Project
from migrator.rule.editing import insert, insert_statement
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.lexical import token_after, token_before
from migrator.syntax.cxx.unit import Unit

# lazyInitCUDA() warns on every call, and its successor is missing before 2.6. An empty tensor
# initialises CUDA in every release, and allocates nothing.
INITIALISER = "at::empty({0}, at::kCUDA)"
_NEED_INITIALISATION = {
    **dict.fromkeys(("raw_alloc", "raw_alloc_with_stream", "get"), "CUDACachingAllocator"),
    **dict.fromkeys(("get_p2p_access", "getCUDADeviceAllocator"), "cuda"),
}
_RUN_AT_IMPORT = lazy_regex(r"PYBIND11_(MODULE|PLUGIN)|TORCH_LIBRARY\w*|PyInit_\w+")
_OLD_ALLOCATION = lazy_regex(
    r"(\w+(Check|CHECK)\( ?|[\w:<>*\[\]. ]+= ?(\([\w:* ]+\) ?|\w+_cast<[\w:* ]+>\( ?)?)"
    r"THCudaMalloc\("
)
_INITIALISES = lazy_regex(re.escape(INITIALISER) + "|.*lazyInitDevice\\(.*")
_CHECKS_FOR_CUDA = lazy_regex(r"\w+\( ?[\w.>()\[\]-]+is_cuda\(\) ?[,)&]")
_FIRST_WORD = lazy_regex(r"\w*")
_CHECKS = ("AT_ASSERT", "AT_ASSERTM", "AT_CHECK", "TORCH_CHECK", "THArgCheck", "THAssert")
_MAX_MACRO_DEPTH = 4


def initialise_before(project: Project, call: Name, changes: list[Change]) -> list[Change]:
    """`changes`, and whatever makes sure that CUDA is initialised when `call` runs."""
    unit = call.unit
    if is_initialised(project, call):
        return changes
    if not unit.macro_at(call.offset) and _runs_at_import(unit, call.offset):
        raise Unfixable(
            "This runs at import, where CUDA must not be initialised. Move it into a function."
        )
    include = NeedsInclude(unit.path, call.offset, "ATen/ATen.h")
    statement = None if unit.macro_at(call.offset) else block_statement(unit, call.offset)
    if statement is not None and _takes_a_neighbour(unit, statement, call):
        return [insert_statement(unit, statement.start, f"{INITIALISER};"), *changes, include]
    if call.arguments is None:
        raise Unfixable(f"Put `{INITIALISER};` first in this block, and run again.")
    opening = insert(unit, call.whole.start, f"({INITIALISER}, ")
    return [opening, *changes, insert(unit, call.whole.end, ")"), include]


def calls_needing_initialisation(project: Project, units: list[Unit]) -> list[Name]:
    """The calls of today's API that fail until something has initialised CUDA."""
    return [
        use
        for word, scope in _NEED_INITIALISATION.items()
        for use in project.uses(units, word)
        if use.arguments is not None and use.access is None and not declaration_at(use)
        if any(path[-1:] == (scope,) for path in full_names(project, use))
        if use.scopes or word != "get"
    ]


def is_initialised(project: Project, call: Name) -> bool:
    """Whether an earlier statement that always runs initialises CUDA or demands a CUDA tensor."""
    unit = call.unit
    if INITIALISER in unit.code[max(0, call.whole.start - len(INITIALISER) - 2) : call.offset]:
        return True
    conditions = set(unit.conditions_at(call.offset))
    for node in surroundings(unit, call.offset):
        if node.type != "compound_statement":
            continue
        for child in node.named_children:
            if child.end_byte > call.offset:
                break
            if conditions.issuperset(unit.conditions_at(child.start_byte)):
                if _proves_initialisation(project, unit, unit.text_of(child), _MAX_MACRO_DEPTH):
                    return True
    return False


def _proves_initialisation(project: Project, unit: Unit, statement: str, depth: int) -> bool:
    first = _FIRST_WORD.match(statement)
    word = first.group() if first else ""
    if _INITIALISES.match(statement) and word not in ("if", "for", "while", "switch"):
        return True
    if _OLD_ALLOCATION.match(statement):
        return True  # it gets the initialiser, which serves all that follow
    if word in _CHECKS:
        return bool(_CHECKS_FOR_CUDA.match(statement)) and "||" not in statement
    macros = project.macros(unit, word) if depth else []
    return bool(macros) and all(
        any(
            _proves_initialisation(project, other, part.strip(), depth - 1)
            for part in other.spelling(macro.body).split(";")
        )
        for other, macro in macros
    )


def _takes_a_neighbour(unit: Unit, statement: Span, call: Name) -> bool:
    """Whether a statement put before this one runs exactly when the call does."""
    head = unit.code[statement.start : call.whole.start]
    is_conditional = re.search(r"\b(if|else|case|default|for|while)\b|\?|&&|\|\||\]\s*[({]", head)
    same_branch = unit.conditions_at(statement.start) == unit.conditions_at(call.offset)
    return same_branch and not is_conditional and not _follows_pragma(unit, statement.start)


def _follows_pragma(unit: Unit, offset: int) -> bool:
    previous = token_before(unit.view(offset), offset)[1].end
    return "pragma" in unit.code[previous:offset]


def _runs_at_import(unit: Unit, offset: int) -> bool:
    for node in surroundings(unit, offset):
        if node.type == "lambda_expression":
            if token_after(unit.view(offset), node.end_byte)[0] != "(":
                return False
        elif node.type == "function_definition":
            name = function_name(unit, node)
            if name is not None and _RUN_AT_IMPORT.fullmatch(name.word):
                return True
            # `LOOP(i, n) { }` parses as a function too.
            if node.parent is None or node.parent.type != "compound_statement":
                return False
        elif node.type == "field_declaration":
            return False
    return True
