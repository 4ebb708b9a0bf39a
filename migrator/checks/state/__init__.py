"""THCState, removed whole.

A *holder* is anything that keeps the pointer: a variable, a member, a parameter or an accessor.
Holders that pass it to each other form a group, which goes in one fix or not at all. Other rules
drop the state from the calls that needed it, so a group is free to go a pass later.
"""

from migrator.checks.state.flow import StateFlow
from migrator.checks.state.values import is_source
from migrator.core.fixes import Match, Unfixable
from migrator.core.memo import remembered
from migrator.program.cxx.statements import whole_statement
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.editing import delete_statement
from migrator.rule.site import Site
from migrator.syntax.cxx.declarations import forward_declaration


def state(site: Site) -> Match | None:
    name, project = site.name, site.project
    if site.word == "THCState" and (span := forward_declaration(name)):
        uses = project.uses(project.visible(site.unit), site.word)
        if not all(map(forward_declaration, uses)):
            raise Unfixable("This goes once nothing else names THCState.")
        return site.fixed([delete_statement(site.unit, span)])
    if site.word == "thc_state" and not is_source(name):
        return None
    if site.word == "lazyInitCUDA" and (whole_statement(name) or name.receiver is None):
        return None
    if site.word == "getTHCState" and (statement := whole_statement(name)):
        return site.fixed([delete_statement(site.unit, statement)])
    flow = _flow(project, project.extension(site.unit))
    group = flow.group_at(name)
    if group is None and flow.is_consumed(name):
        return None  # the finding is at the holder that receives it
    if group is None:
        return site.reported("`THCState` was removed")
    return Match(site.unit.path, name.span, "`THCState` was removed", group.fix, notes=group.notes)


@remembered
def _flow(project: Project, extension: Extension) -> StateFlow:
    return StateFlow(project, project.linked_in(extension))
