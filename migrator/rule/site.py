"""What a rule function is given: one file, or one occurrence of a name in it."""

from collections.abc import Iterable
from dataclasses import dataclass

from migrator.catalogue.entries import Catalogue, Rule
from migrator.core.fixes import Change, Fix, Match, NeedsInclude, Span, Unfixable
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import Memo
from migrator.program.cxx.frameworks import OTHER_FRAMEWORKS
from migrator.program.cxx.scopes import full_names
from migrator.program.cxx.types import TORCH_NAMESPACES, Types
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script


@lazy_dataclass(frozen=True)
class ScriptFile:
    project: Project
    catalogue: Catalogue
    rule: Rule
    script: Script


@dataclass(frozen=True)
class File:
    project: Project
    catalogue: Catalogue
    rule: Rule
    unit: Unit

    @property
    def memo(self) -> Memo:
        return self.project.memo

    def about(self, unit: Unit) -> "File":
        return File(self.project, self.catalogue, self.rule, unit)

    @property
    def types(self) -> Types:
        return Types.of_project(self.project)

    def type_of(self, span: Span) -> CType | None:
        return self.types.of(self.unit, span)

    def at(self, name: Name) -> "Site":
        return Site(self.project, self.catalogue, self.rule, name.unit, name)


@dataclass(frozen=True)
class Site(File):
    name: Name

    @property
    def word(self) -> str:
        return self.name.word

    def arguments(self, *counts: int, at_least: int | None = None) -> list[Span]:
        """The call's arguments, whose number must be one that the old API took."""
        if self.name.arguments is None:
            raise Unfixable(f"`{self.word}` is not called here. {self.rule.help}")
        items = self.name.arguments.items
        if len(items) not in counts and (at_least is None or len(items) < at_least):
            raise Unfixable(f"No known form takes {len(items)} argument(s). {self.rule.help}")
        return items

    def is_in(self, *scopes: str) -> bool:
        """Whether the name may be PyTorch's, in the namespace `at::<scopes>`."""
        return self.name.access is None and any(
            path and path[0] in TORCH_NAMESPACES and path[1:] == scopes
            for path in full_names(self.project, self.name)
        )

    def is_member_of(self, owner: CType) -> bool:
        """For a member whose name only `owner` is known to have, unless a namesake is seen."""
        if self.name.receiver is None:
            return False
        found = self.types.of_receiver(self.name)
        if found is None and self.has_namesake:
            found = self.types.of_receiver(self.name, ask_clang=True)
            if found is None:
                raise Unfixable(
                    f"The object's type is not evident. If it is {owner.name}: {self.rule.help}"
                )
        return found is None or found == owner

    @property
    def has_namesake(self) -> bool:
        """Whether a class that is not PyTorch's may have a member of this name."""
        is_template = self.name.template_arguments is not None
        return not OTHER_FRAMEWORKS.isdisjoint(self.unit.words) or any(
            declaration.is_member
            and declaration.name.arguments is not None
            and (not is_template or declaration.is_template)
            for declaration in self.project.declarations(self.unit, self.word)
        )

    def needs(self, *headers: str) -> list[Change]:
        return [NeedsInclude(self.unit.path, self.name.offset, header) for header in headers]

    def fixed(self, changes: Iterable[Change], message: str = "", rule: str = "") -> Match:
        fix = Fix(tuple(changes))
        return Match(
            self.unit.path, self.name.span, message or self.default_message, fix, rule=rule
        )

    def reported(self, message: str = "", help: str = "", rule: str = "") -> Match:
        message = message or self.default_message
        return Match(self.unit.path, self.name.span, message, help=help, rule=rule)

    def kept(self, reason: str) -> Match:
        return Match(self.unit.path, self.name.span, reason, kept=True)

    @property
    def default_message(self) -> str:
        return self.rule.message.replace("{name}", self.word)
