"""Whether all threads of a warp evidently reach a call together.

They do if every branch, loop and jump on the way from the kernel's start depends only on values
that are the same for the whole warp. A thread that has left the kernel is not waited for.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from migrator.checks.toolkit.blocks import rows_are_whole_warps
from migrator.core.fixes import Span
from migrator.program.cxx.scopes import innermost, lookup, macro_arguments, surroundings
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, as_name, names_in
from migrator.syntax.cxx.declarations import Declaration, Kind, declaration_at
from migrator.syntax.cxx.functions import Function, function_at
from migrator.syntax.cxx.lexical import token_before
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from tree_sitter import Node

_UNIFORM = re.compile(
    r"blockIdx|blockDim|gridDim|warpSize|C10_WARP_SIZE|true|false|nullptr|NULL|sizeof|min|max|std"
    r"|static_cast|const|constexpr|unsigned|int|long|short|bool|float|double|size_t|u?int\d+_t|auto"
)
_VOTE = re.compile(r"__(any|all|ballot)(_sync)?")
# What tells whole warps apart, after a thread's number: `/ 32`, `>> 5`, `< 64`.
_BY_WARP = re.compile(r"\s*(/|<|>=|>>)\s*(\w+)\s*(?=[);,?]|&&|\|\||[=!]=|\Z)")
_ROWS = r"(threadIdx\.y\*blockDim\.x|blockDim\.x\*threadIdx\.y)"
_THREAD = re.compile(rf"threadIdx\.x(\+{_ROWS})?|{_ROWS}\+threadIdx\.x")
_MAX_CALL_DEPTH = 4
_JUMP = re.compile(r"\b(return|goto|break|continue)\b")
_CONTROL = re.compile(r"\b(if|for|while|switch|return|goto|break|continue)\b|\?|&&|\|\|")
LOOPS = ("for_statement", "while_statement", "do_statement")
_BRANCHES = ("if_statement", "switch_statement", "conditional_expression")
_OPAQUE = ("lambda_expression", "function_definition", "for_range_loop", "labeled_statement")
_READS = ("binary_expression", "subscript_argument_list")
_WRITES = ("assignment_expression", "update_expression")


class Convergence:
    """Each question is answered "yes" while it is open, which lets `i /= 2` depend on `i`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._asked: set[tuple[str, Unit, int]] = set()

    def holds_at(self, call: Name) -> bool:
        if self._is_repeated("call", call):
            return True
        unit = call.unit
        if not self._is_reached_together(unit, call.offset):
            return False
        if macro := unit.macro_at(call.offset):
            return all(map(self.holds_at, self._project.expansions(unit, macro)))
        function = function_at(unit, call.offset)
        if function is None or function.name.word == "operator":
            return False
        if function.is_kernel:
            return True
        return all(
            use.arguments and self.holds_at(use) for use in callers_of(self._project, function)
        )

    def dividing_branch(self, call: Name) -> "Node | None":
        """The side of an `if` that alone parts the warp on the way to `call`."""
        unit = call.unit
        for side, node in pairwise(
            [] if unit.macro_at(call.offset) else path_in_body(unit, call.offset)
        ):
            if node.type == "if_statement" and side != node.child_by_field_name("condition"):
                whole, inside = Convergence(self._project), Convergence(self._project)
                if inside._is_reached_together(unit, call.offset, side) and whole.holds_at(
                    Name(unit, "if", node.start_byte)
                ):
                    return side
        return None

    def _is_repeated(self, question: str, name: Name) -> bool:
        """One "no" anywhere decides the whole answer, so nothing needs asking twice."""
        key = (question, name.unit, name.offset)
        is_repeated = key in self._asked
        self._asked.add(key)
        return is_repeated

    def _is_reached_together(self, unit: Unit, offset: int, start: "Node | None" = None) -> bool:
        """Given that the warp entered `start` together, or else the function or macro."""
        path = path_in_body(unit, offset)
        path = path[: path.index(start) + 1] if start in path else path
        if not path or path[-1].has_error or not self._has_uniform_control(unit, path):
            return False
        loops = [span_of(node) for node in path if node.type in LOOPS]
        before = Span(path[-1].start_byte, max([offset, *(loop.end for loop in loops)]))
        macro = unit.macro_at(offset)
        before = Span(macro.body.start, before.end) if macro else before
        return all(
            self._has_uniform_control(unit, path_in_body(unit, jump))
            for jump in _jumps_past(unit, before, offset)
        ) and not any(map(self._hides_jump, names_in(unit, before)))

    def _has_uniform_control(self, unit: Unit, path: list["Node"]) -> bool:
        for child, node in pairwise(path):
            if node.type in _OPAQUE or self._is_governed_by_macro(unit, child, node):
                return False
            tests = (span_of(test) for test in _tests_before(unit, child, node))
            if not all(self._is_uniform(unit, test) for test in tests):
                return False
        return True

    def _is_governed_by_macro(self, unit: Unit, child: "Node", node: "Node") -> bool:
        if node.type == "call_expression" and child.type == "argument_list":
            callee = unit.text_of(node.child_by_field_name("function"))
            return any(
                _CONTROL.search(other.spelling(macro.body))
                for other, macro in self._project.macros(unit, callee)
            )
        before = token_before(unit.view(child.start_byte), child.start_byte)[0]
        if node.type != "compound_statement" or before != ")":
            return False
        bare = unit.bare_macro_before(child.start_byte)
        macros = self._project.macros(unit, unit.slice(bare).partition("(")[0]) if bare else []
        return not macros or not all(u.spelling(m.body).endswith((";", "}")) for u, m in macros)

    def _hides_jump(self, name: Name) -> bool:
        macros = self._project.macros(name.unit, name.word)
        return any(_JUMP.search(other.spelling(macro.body)) for other, macro in macros)

    def _is_uniform(self, unit: Unit, span: Span) -> bool:
        skipped_to = 0
        for name in names_in(unit, span):
            if name.offset < skipped_to:
                continue
            if _VOTE.fullmatch(name.word):
                skipped_to = name.whole.end
            elif end := self._by_warp(name, span):
                skipped_to = end
            elif not self._is_uniform_name(name):
                return False
        return True

    def _by_warp(self, name: Name, within: Span) -> int | None:
        """The end of an expression such as `threadIdx.x / 32`, if one starts at `name`."""
        member = name.next_member if name.word == "threadIdx" else None
        found = _BY_WARP.match(name.code, (member or name).span.end, within.end)
        if found is None or name.before not in ("(", "=", "&&", "||", ";"):
            return None
        number = self.spelled_out(Name(name.unit, found[2], found.start(2)))
        number = "32" if number in ("warpSize", "C10_WARP_SIZE") else number
        is_whole = number.isdigit() and (
            int(number) >= 5 if found[1] == ">>" else not int(number) % 32
        )
        thread = name.unit.spelling(member.whole) if member else self.spelled_out(name)
        return found.end() if is_whole and _THREAD.fullmatch(thread.replace(" ", "")) else None

    def spelled_out(self, name: Name, depth: int = 0) -> str:
        """The value of a macro, or of a variable that is never changed; else the name."""
        values = {u.spelling(m.body) for u, m in self._project.macros(name.unit, name.word)}
        for variable in lookup(self._project, name):
            is_fixed = all(
                not _is_written(use) and self._keeps_uniform(use, variable)
                for use in _uses(variable)
            )
            if is_fixed and variable.kind is Kind.PARAMETER and depth < _MAX_CALL_DEPTH:
                for unit, given in arguments_for(self._project, variable) or ():
                    passed, text = as_name(unit, given), unit.spelling(given)
                    is_plain = passed is not None and text.isidentifier()
                    values.add(self.spelled_out(passed, depth + 1) if passed and is_plain else text)
            else:
                is_fixed = is_fixed and variable.kind is Kind.VARIABLE
                values.add(variable.unit.text_of(variable.value) if is_fixed else "")
        return values.pop().strip("()") if len(values) == 1 else name.word

    def _is_uniform_name(self, name: Name) -> bool:
        if name.access is not None:
            return name.arguments is None or name.word == "size"
        if _UNIFORM.fullmatch(name.word) or self._is_repeated("value", name):
            return True
        if name.word == "threadIdx":
            is_row = name.next_member is not None and name.next_member.word in ("y", "z")
            return is_row and rows_are_whole_warps(self._project, name)
        if name.is_macro_parameter:
            given = macro_arguments(self._project, name)
            return bool(given) and all(self._is_uniform(*argument) for argument in given)
        if macros := self._project.macros(name.unit, name.word):
            return all(self._is_uniform(unit, macro.body) for unit, macro in macros)
        found = lookup(self._project, name, tuple(Kind))
        return bool(found) and all(map(self._is_uniform_variable, found))

    def _is_uniform_variable(self, declaration: Declaration) -> bool:
        unit, name = declaration.unit, declaration.name
        is_constant = declaration.kind in (Kind.TEMPLATE_PARAMETER, Kind.ENUMERATOR, Kind.ALIAS)
        if is_constant or declaration.has_specifier("constexpr") or _is_template_value(declaration):
            return True
        if declaration.kind not in (Kind.VARIABLE, Kind.PARAMETER) or name.after == "[":
            return False
        if declaration.scope is None:
            return declaration.has_specifier("const", "__constant__")
        if declaration.kind is Kind.PARAMETER and not self._is_given_uniformly(declaration):
            return False
        if declaration.value and not self._is_uniform(unit, span_of(declaration.value)):
            return False
        is_fixed = declaration.has_specifier("const") and "*" not in declaration.decorations
        return is_fixed or all(self._keeps_uniform(use, declaration) for use in _uses(declaration))

    def _is_given_uniformly(self, parameter: Declaration) -> bool:
        given = arguments_for(self._project, parameter)
        return given is not None and all(self._is_uniform(*argument) for argument in given)

    def _keeps_uniform(self, use: Name, variable: Declaration) -> bool:
        unit = use.unit
        node, parent, *around = _with_members(use)
        if _is_written(use):
            is_uniform = self._is_uniform(unit, span_of(parent))
            return is_uniform and self._is_reached_together(unit, use.offset, variable.scope)
        if parent.type == "gnu_asm_output_operand":
            return False
        if parent.type == "call_expression":
            return unit.text_of(node).endswith(".size")
        if parent.type == "argument_list":
            return not self._may_write(unit, around[0], parent.named_children.index(node))
        is_aliased = parent.type == "init_declarator" and unit.text_of(parent).startswith("&")
        return not is_aliased and not (parent.type == "pointer_expression" and use.before == "&")

    def _may_write(self, unit: Unit, call: "Node", index: int) -> bool:
        callee = unit.text_of(call.child_by_field_name("function")).partition("<")[0]
        word = re.split(r"\W", callee)[-1]
        if not word or "swap" in word:
            return True
        macros = self._project.macros(unit, word)
        bodies = [u.spelling(m.body) for u, m in macros if not _only_reads(u, m, index)]
        parameters = [
            declaration.unit.spelling(item)
            for declaration in self._project.declarations(unit, word)
            for item in declaration.name.argument_spans[index : index + 1]
        ]
        return any("&" in text and "const" not in text for text in parameters) or any(
            re.search(r"[^=!<>]=[^=]|\+\+|--|<<=|>>=", body) for body in bodies
        )


def callers_of(project: Project, function: Function) -> list[Name]:
    return [
        use
        for use in project.uses(project.visible(function.unit), function.name.word)
        if use.unit.macro_at(use.offset) or function_at(use.unit, use.offset)
    ]


def arguments_for(project: Project, parameter: Declaration) -> list[tuple[Unit, Span]] | None:
    """What the callers of a device function give. Nothing for a kernel; None if it is unclear."""
    body = parameter.scope and parameter.scope.child_by_field_name("body")
    function = function_at(parameter.unit, body.start_byte) if body else None
    if function is None or parameter.name not in function.parameter_names:
        return None
    index = function.parameter_names.index(parameter.name)
    uses = [] if function.is_kernel else callers_of(project, function)
    return [(use.unit, given) for use in uses for given in use.argument_spans[index : index + 1]]


def _uses(variable: Declaration) -> list[Name]:
    return [use for use in variable.uses if use.access is None and not declaration_at(use)]


def _only_reads(unit: Unit, macro: Macro, index: int) -> bool:
    """Whether the parameter is never more than an operand or a subscript."""
    word = (macro.parameters or ())[index : index + 1]
    uses = [use for use in names_in(unit, macro.body) if use.word in word]
    return bool(uses) and all(_with_members(use)[1].type in _READS for use in uses)


def _is_written(use: Name) -> bool:
    node, parent, *_ = _with_members(use)
    return parent.type in _WRITES and parent.child_by_field_name("right") != node


def _with_members(use: Name) -> list["Node"]:
    """The nodes around `use`, from the outermost that still designates the variable."""
    nodes = surroundings(use.unit, use.offset)
    while nodes[1].type in ("field_expression", "parenthesized_expression"):
        del nodes[0]
    return nodes


def _is_template_value(declaration: Declaration) -> bool:
    parent = declaration.node.parent
    return parent is not None and parent.type == "template_parameter_list"


def path_in_body(unit: Unit, offset: int) -> list["Node"]:
    """The nodes from `offset` out to the body of its function or macro; none if that is unclear."""
    nodes = surroundings(unit, offset)
    blocks = [i for i, node in enumerate(nodes) if node.type == "compound_statement"]
    if not unit.macro_at(offset):
        function = function_at(unit, offset)
        blocks = [i for i in blocks if function and span_of(nodes[i]) == function.body]
    return nodes[: blocks[-1] + 1] if blocks else []


def _tests_before(unit: Unit, child: "Node", node: "Node") -> list["Node"]:
    """What decides whether `child`, a part of `node`, runs."""
    if node.type == "binary_expression" and unit.text_of(node.children[1]) in ("&&", "||"):
        test = node.child_by_field_name("left")
    elif node.type in (*_BRANCHES, *LOOPS):
        test = node.child_by_field_name("condition")
    else:
        return []
    return [test] if test is not None and (test != child or node.type in LOOPS) else []


def _jumps_past(unit: Unit, span: Span, offset: int) -> Iterator[int]:
    """The jumps in `span` that can take a thread around `offset`."""
    function = None if unit.macro_at(offset) else function_at(unit, offset)
    for match in _JUMP.finditer(unit.view(offset), *span):
        if match[1] == "return" and function is not None and function.is_kernel:
            continue
        targets = {"break": (*LOOPS, "switch_statement"), "continue": LOOPS}.get(match[1], ())
        left = innermost(unit, match.start(), *targets)
        if left is None or span_of(left).contains(offset):
            yield match.start()
