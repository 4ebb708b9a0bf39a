"""The conditions under which a Python script uses an architecture."""

import re
from collections.abc import Iterator

import libcst as cst

from migrator.checks.builds.gpus.plan import Branches
from migrator.core.target import all_of, any_of
from migrator.program.builds.flow import Flow, Step
from migrator.program.builds.toolkit import TOOLKIT_VERSION, toolkit_is
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import last_name, literal

_ASKS_GPU = re.compile(r"get_device_(capability|properties|name)|nvidia-smi|compute_capability")
_ASKS_TOOLKIT = re.compile(rf"{TOOLKIT_VERSION.pattern}|\bnvcc$")
_VERSION = re.compile(r"""(?:[\w.]+\()?[(\["']*\d[\d., ]*["'\])]*""")
_ARCHITECTURE = re.compile(r"""[(\["']*(1\d|[2-9])[., ]*(\d?)["'\])]*""")
_SETTING = re.compile(r"(?i)nvcc|cxx|cuda|flags|args")


def branches(module: Module, node: cst.CSTNode) -> Branches:
    found: set[tuple[cst.CSTNode, int]] = set()
    for above in module.ancestors(node):
        if isinstance(above, cst.If | cst.IfExp):
            found.add((above, int(node is not above.body)))
        elif isinstance(above, cst.Dict) and _is_table_row(node):
            found.add((above, above.elements.index(node)))
        elif isinstance(above, cst.ExceptHandler | cst.MatchCase):
            found.add((above, 0))
        node = above
    return frozenset(found)


def is_unreachable(project: Project, module: Module, node: cst.CSTNode) -> bool:
    """Whether only an old toolkit, or an old GPU at hand, leads here."""
    asks_gpu = _ASKS_GPU.search(module.script.text)
    for above in module.ancestors(node):
        if asks_gpu and _is_table_row(above):
            return True
        if isinstance(above, cst.If | cst.IfExp) and node is not above.test:
            is_body = node is above.body
            if _holds(project, module, above.test) is (not is_body):
                return True
            picks_one = re.search(r"==|<| in " if is_body else ">", module.text(above.test))
            if asks_gpu and picks_one and _depends_on(project, module, above.test, _ASKS_GPU):
                return True
        node = above
    return False


def asks_for_gpu(project: Project, module: Module, node: cst.CSTNode) -> bool:
    """Whether the value, or a condition around it, comes from the GPU at hand."""
    tests = [a.test for a in module.ancestors(node) if isinstance(a, cst.If | cst.IfExp)]
    return bool(_ASKS_GPU.search(module.script.text)) and any(
        _depends_on(project, module, part, _ASKS_GPU) for part in (node, *tests)
    )


def lower_bounds(module: Module, node: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, int]]:
    """The values that are compared on the way here, each with the least that passes: 75 for 7.5."""
    for above in module.ancestors(node):
        match above:
            case cst.If() | cst.IfExp() if node is not above.test:
                yield from _bounds(module, above.test, holds=node is above.body)
            case cst.BaseSimpleComp():
                for condition in above.for_in.ifs:
                    yield from _bounds(module, condition.test, holds=True)
            case cst.IndentedBlock(body=lines):
                for line in lines[: list[cst.CSTNode](lines).index(node)]:
                    if isinstance(line, cst.If) and _skips(module, line):
                        yield from _bounds(module, line.test, holds=False)
        node = above


def _skips(module: Module, branch: cst.If) -> bool:
    return module.text(branch.body.body[-1]).strip() == "continue"


def _bounds(module: Module, test: cst.CSTNode, *, holds: bool) -> Iterator[tuple[cst.CSTNode, int]]:
    match test:
        case cst.BooleanOperation() if isinstance(test.operator, cst.And) is holds:
            yield from _bounds(module, test.left, holds=holds)
            yield from _bounds(module, test.right, holds=holds)
        case cst.UnaryOperation(operator=cst.Not()):
            yield from _bounds(module, test.expression, holds=not holds)
        case cst.Comparison(comparisons=[only]):
            reached, passed = (">=", ">") if holds else ("<", "<=")
            comparison = module.text(only.operator).strip()
            bound = _ARCHITECTURE.fullmatch(module.text(only.comparator))
            if bound and comparison in (reached, passed):
                step = (1 if bound[2] else 10) * (comparison == passed)
                yield test.left, int(bound[1] + (bound[2] or "0")) + step


def _is_table_row(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.DictElement) and not _SETTING.search(literal(node.key) or "")


def _holds(project: Project, module: Module, test: cst.CSTNode) -> bool | None:
    """What a test of the toolkit's version gives today, if that is evident."""
    match test:
        case cst.BooleanOperation():
            sides = [_holds(project, module, side) for side in (test.left, test.right)]
            return any_of(sides) if isinstance(test.operator, cst.Or) else all_of(sides)
        case cst.UnaryOperation(operator=cst.Not()):
            holds = _holds(project, module, test.expression)
            return None if holds is None else not holds
        case cst.Comparison(comparisons=[only]) if _VERSION.fullmatch(module.text(only.comparator)):
            left = module.text(test.left)
            if "minor" not in left.lower() and (
                TOOLKIT_VERSION.search(left)
                or _depends_on(project, module, test.left, _ASKS_TOOLKIT)
            ):
                return toolkit_is(module.text(only.operator).strip(), module.text(only.comparator))
    return None


def _depends_on(project: Project, module: Module, node: cst.CSTNode, word: re.Pattern[str]) -> bool:
    def search() -> bool:
        names = [node] if isinstance(node, cst.Name) else module.find(cst.Name, node)
        flow = Flow(project, [Step(module, part) for part in (node, *names)])
        texts = (
            literal(n) or (owner.text(n) if last_name(n) else "") for n, owner in flow.nodes.items()
        )
        return any(map(word.search, texts))

    return project.remember(("depends on", node, word), search)
