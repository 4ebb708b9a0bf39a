"""How a Python script keeps its flags: in lists, `append` calls and strings that it splits."""

import re

import libcst as cst

from migrator.checks.builds.editing import Display
from migrator.program.project import Project
from migrator.syntax.python.module import Module
from migrator.syntax.python.names import last_name

_NOT_FLAGS = re.compile(r"print|warn\w*|info|debug|error|exit|\w*(Error|Exception)|replace|remove")
_PROSE = ("help", "description", "long_description")
_BY_POSITION = r"""(\[["']\w+["']\])?(\[\s*[-\d:]|\.(remove|index|pop)\((?!["']\w))"""
_PICKED_FROM = "The script picks from this list later. Remove the flag, and adjust that code."
_AS_VALUE = r"""(-Xcompiler|--compiler-options)["']\s*(\]\s*\+\s*|,\s*["'][ ,]["']\.join\()"""
_OPTION_NEEDS_IT = "`-Xcompiler` takes its value from this list. Remove the option with the flag."


def holder_of(module: Module, item: cst.CSTNode) -> cst.CSTNode | None:
    """The list that has the item, or the block with the statement that appends it."""
    match list(module.ancestors(item))[:2]:
        case [cst.Element(), cst.List() | cst.Tuple() as display]:
            return display
        case [cst.Arg(), _] if not isinstance(item, Display) and (
            statement := adding_statement(module, item)
        ):
            return list(module.ancestors(statement))[1]
    return None


def neighbour(module: Module, item: cst.CSTNode, step: int) -> cst.CSTNode | None:
    """The item before (-1) or after (1) this one."""
    holder = holder_of(module, item)
    if holder is None:
        return None
    items: list[cst.CSTNode]
    if isinstance(holder, Display):
        items = [element.value for element in holder.elements]
    else:
        items = next((listed for listed in appended_in(module, holder) if item in listed), [item])
    index = items.index(item) + step
    return items[index] if 0 <= index < len(items) else None


def appended_in(module: Module, block: cst.CSTNode) -> list[list[cst.CSTNode]]:
    """What the statements of a block append, list by list."""
    lists: dict[str, list[cst.CSTNode]] = {}
    for target, item in filter(None, map(_appended, module.children(block))):
        lists.setdefault(module.text(target), []).append(item)
    return list(lists.values())


def _appended(line: cst.CSTNode) -> tuple[cst.CSTNode, cst.CSTNode] | None:
    """The list and the item of `list.append(item)`."""
    match line:
        case cst.SimpleStatementLine(
            body=[cst.Expr(value=cst.Call(func=cst.Attribute() as method, args=[item]))]
        ) if method.attr.value == "append":
            return method.value, item.value
    return None


def adding_statement(module: Module, value: cst.CSTNode) -> cst.CSTNode | None:
    """The statement that does nothing but add `value` to a list."""
    match list(module.ancestors(value))[:3]:
        case [cst.AugAssign(operator=cst.AddAssign()) as statement, *_]:
            return statement
        case [cst.Arg(), cst.Call(func=method), cst.Expr() as expression]:
            is_adder = last_name(method) == ("extend" if isinstance(value, cst.List) else "append")
            is_adder |= last_name(method) == "extend" and isinstance(value, cst.Tuple)
            return expression if is_adder else None
    return None


def is_split(module: Module, string: cst.CSTNode) -> bool:
    call = [*module.ancestors(string), None][1]
    return (
        isinstance(call, cst.Call)
        and last_name(call.func) == "split"
        and len(call.args) == isinstance(module.parent(string), cst.Arg)
    )


def assigned_name(module: Module, node: cst.CSTNode) -> str:
    """The variable that gets the value of which `node` is part."""
    statement = next((a for a in module.ancestors(node) if isinstance(a, cst.Assign)), None)
    return last_name(statement.targets[0].target) if statement else ""


def later_use(module: Module, item: cst.CSTNode) -> str:
    """Why `flags[1:]` or the like would mean something else without the item, if it would."""
    statement = next((a for a in module.ancestors(item) if isinstance(a, cst.Assign)), None)
    name = assigned_name(module, item)
    if statement is None or not name:
        return ""
    if re.search(rf"{name}(?<!\w{name}){_BY_POSITION}", module.script.text):
        return _PICKED_FROM
    items = statement.value.elements if isinstance(statement.value, Display) else ()
    if not items or items[0].value is not item:
        return ""
    option = re.search(rf"{_AS_VALUE}{name}\b", module.script.text)
    return _OPTION_NEEDS_IT if option and (len(items) == 1 or "+" in option[2]) else ""


def may_be_flag(module: Module, node: cst.CSTNode) -> bool:
    holders = (a for a in module.ancestors(node) if not isinstance(a, cst.BaseString))
    return not isinstance(next(holders), cst.Expr) and not any(
        isinstance(above, cst.Comparison | cst.Raise | cst.Assert)
        or (isinstance(above, cst.Arg) and last_name(above.keyword or above) in _PROSE)
        or (isinstance(above, cst.Call) and _NOT_FLAGS.fullmatch(last_name(above.func)))
        for above in module.ancestors(node)
    )


def has_build_command(project: Project, module: Module) -> bool:
    """Whether `BuildExtension` is used here, or one import away."""
    own = module.script
    return "BuildExtension" in own.text or any(
        "BuildExtension" in other.text
        and (_imports(own.text, other.path.stem) or _imports(other.text, own.path.stem))
        for other in project.python_around(own.path)
    )


def _imports(text: str, name: str) -> bool:
    pattern = rf"(?m)^\s*(from|import)\s+[\w.]*\b{re.escape(name)}\b"
    return bool(re.search(pattern, text))
