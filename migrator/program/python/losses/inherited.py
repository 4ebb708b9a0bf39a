"""What a subclass reads from `self`, and its base in the library has lost."""

import ast
import re
from collections.abc import Iterator

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.project import Project
from migrator.program.python.library_names import library_name
from migrator.program.python.losses.loss import exists, has_changed, loss_of
from migrator.program.python.losses.spellings import call_at, spelled_bases
from migrator.program.python.losses.uses import Use, misfit
from migrator.program.python.repository import Repository
from migrator.syntax.python.tree import Tree, find
from migrator.syntax.scripts import Script

_MEMBER = lazy_regex(r"self\.(\w+)( *=(?!=))?")


def lost_by_subclasses(project: Project, script: Script) -> Iterator[Use]:
    """Only of a direct subclass, and only for a word that the project defines nowhere."""
    words = _suspect_words(script)
    tree = Tree.of(script) if words else None
    for node in (node for word in sorted(words) for node in tree.mentions(word)) if tree else ():
        if tree and isinstance(node, ast.Attribute) and (base := _base(project, tree, node)):
            name, call = f"{base}.{node.attr}", tree.call_of(node)
            loss = loss_of(name) or (misfit(name, call, is_bound=True) if call else None)
            if loss and not _is_own(Repository.around(project, script), node.attr):
                yield Use(node, loss)


@remembered
def _suspect_words(script: Script) -> list[str]:
    bases = [base for base in spelled_bases(script) if exists(base)]
    members = _MEMBER.findall(script.text) if bases else []
    read = {word for word, _ in members} - {word for word, is_set in members if is_set}
    read = {word for word in read if f"def {word}(" not in script.text}
    return [word for word in read if any(_is_suspect(script, base, word) for base in bases)]


def _is_suspect(script: Script, base: str, word: str) -> bool:
    """By the text alone, so that `self.modules()` costs no parsing."""
    name = f"{base}.{word}"
    ends = re.finditer(rf"self\.{word}(?=\()", script.text) if has_changed(name) else ()
    calls = filter(None, (call_at(script, found.end()) for found in ends))
    return bool(loss_of(name)) or any(misfit(name, call, is_bound=True) for call in calls)


def _base(project: Project, tree: Tree, member: ast.Attribute) -> str:
    match member.value, tree.class_around(member):
        case ast.Name("self"), ast.ClassDef(bases=[base]) if isinstance(member.ctx, ast.Load):
            name = library_name(project, tree, base)
            return name if exists(name) else ""
    return ""


@remembered
def _is_own(repository: Repository, word: str) -> bool:
    """A string may name it for `setattr`, `hasattr` or `register_buffer`."""
    scripts = repository.with_text(word)
    return any(_defines(tree, word) for tree in filter(None, map(Tree.of, scripts)))


def _defines(tree: Tree, word: str) -> bool:
    classes = find(ast.ClassDef, tree.root)
    return any(
        isinstance(node, ast.Constant)
        or (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
        for node in tree.mentions(word)
    ) or any(tree.scope(b) is own for own in classes for b in tree.bindings(word, own.body[0]))
