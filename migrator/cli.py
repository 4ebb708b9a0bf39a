"""The `migrate-thc` command."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from migrator.api import migrate
from migrator.errors import ExitStatus, MigrateError
from migrator.model import Result, Severity
from migrator.reports import FORMATS, View, render
from migrator.reports.output import Output, open_output, tell

_NAME = "migrate-thc"
_ARGUMENTS = "migrator.arguments"
_EPILOG = """\b
Exit status:
  0  nothing to do, or all done
  1  a dry run has a change to make, a finding at or above --fail-on remains,
     or --verify failed
  2  bad usage, an internal error, or --verify lacks PyTorch or a compiler
"""


@dataclass(frozen=True)
class _Options:
    paths: tuple[str, ...]
    apply: bool
    unsafe_fixes: bool
    diff: bool
    output_format: str
    output_file: str | None
    select: tuple[str, ...]
    extend_select: tuple[str, ...]
    ignore: tuple[str, ...]
    exclude: tuple[str, ...]
    force_exclude: bool
    fail_on: str
    verify: bool
    python: str | None
    jobs: int | None
    explain: str | None
    list_rules: bool


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Kept as typed, for the command that a dry run suggests.
        ctx.meta[_ARGUMENTS] = tuple(args)
        return super().parse_args(ctx, args)


@click.command(
    _NAME,
    cls=_Command,
    epilog=_EPILOG,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--apply", "--fix", "apply", is_flag=True, help="Write the safe fixes.")
@click.option(
    "--unsafe-fixes", is_flag=True, help="Include fixes that change behaviour on purpose."
)
@click.option("--diff", is_flag=True, help="Print only the patch, fit for `git apply`.")
@click.option(
    "--output-format",
    type=click.Choice(list(FORMATS)),
    default="full",
    show_default=True,
    help="The form of the report.",
)
@click.option("-o", "--output-file", metavar="FILE", help="Write to FILE and not to stdout.")
@click.option(
    "--select",
    multiple=True,
    metavar="RULES",
    help="Run only these rule names, families or severities, separated by commas.",
)
@click.option("--extend-select", multiple=True, metavar="RULES", help="Run these as well.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Do not run these.")
@click.option(
    "--exclude",
    multiple=True,
    metavar="PATTERNS",
    help="Leave out files and folders that match these patterns, separated by commas.",
)
@click.option(
    "--force-exclude", is_flag=True, help="Apply --exclude to paths that are named directly too."
)
@click.option(
    "--fail-on",
    type=click.Choice([severity.value for severity in Severity]),
    default=Severity.BLOCKER.value,
    show_default=True,
    help="Exit 1 if a finding at or above this severity remains.",
)
@click.option(
    "--verify",
    is_flag=True,
    help="Build and import the result in a temporary copy. This runs the project's code.",
)
@click.option("--python", metavar="EXE", help="The interpreter that has PyTorch, for --verify.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many compilers --verify runs at once.  [default: what cores and memory allow]",
)
@click.option("--explain", metavar="RULE", help="Describe one rule, with examples.")
@click.option("--list-rules", is_flag=True, help="List every rule.")
@click.version_option(package_name=_NAME, message=f"{_NAME} %(version)s")
@click.pass_context
def main(context: click.Context, /, **given: Any) -> None:
    """Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10.

    Each PATH is a folder or a file; the default is the working folder. Without --apply this is a
    dry run: it shows the diff and the report, and changes nothing.
    """
    options = _Options(**given)
    _check_usage(options)
    status = ExitStatus.ERROR
    try:
        with open_output(options.output_file) as output:
            status = _run(options, context.meta[_ARGUMENTS], output)
    except MigrateError as error:
        tell("error", str(error))
    except KeyboardInterrupt:
        tell("error", "interrupted")
    except Exception as error:
        tell("error", f"{_NAME} failed with an internal error ({type(error).__name__}: {error})")
    context.exit(status)


def _check_usage(options: _Options) -> None:
    modes = {
        "--apply": options.apply,
        "--diff": options.diff,
        "--explain": options.explain is not None,
        "--list-rules": options.list_rules,
    }
    chosen = [flag for flag, is_on in modes.items() if is_on]
    # These print text of their own, which a program that asked for JSON could not read.
    if not options.apply and options.output_format not in ("full", "concise"):
        chosen.append(f"--output-format {options.output_format}")
    if len(chosen) > 1:
        raise click.UsageError(f"{chosen[0]} cannot be combined with {chosen[1]}.")
    if options.verify and (options.list_rules or options.explain is not None):
        raise click.UsageError(f"--verify cannot be combined with {chosen[0]}.")
    if options.python is not None and not options.verify:
        raise click.UsageError("--python needs --verify.")
    if "" in options.paths:
        # An unset shell variable must not stand for the working folder.
        raise click.UsageError("PATH is empty.")


def _run(options: _Options, arguments: tuple[str, ...], output: Output) -> ExitStatus:
    if options.list_rules or options.explain is not None:
        _describe_rules(options.explain, output)
        return ExitStatus.CLEAN

    result = migrate(
        options.paths or ".",
        apply=options.apply,
        unsafe_fixes=options.unsafe_fixes,
        select=_split(options.select),
        extend_select=_split(options.extend_select),
        ignore=_split(options.ignore),
        exclude=_split(options.exclude),
        force_exclude=options.force_exclude,
        verify=options.verify,
        python=options.python,
        jobs=options.jobs,
        progress=partial(tell, "verify"),
    )
    threshold = Severity(options.fail_on).rank
    failing = [finding for finding in result.remaining if finding.severity.rank <= threshold]
    if options.diff:
        from migrator.reports import concise, diff

        output.write(diff.patch(result.changes))
        stderr = Output(sys.stderr)
        stderr.write(concise.lines(failing, stderr.style) + concise.builds(result, stderr.style))
        if caveat := diff.caveat(result.changes, Path.cwd()):
            tell("note", caveat)
    else:
        view = View(output.style, _program(), arguments)
        output.write(render(options.output_format, result, view))
    for error in result.errors:
        tell("error", error)
    return _status(result, is_failing=bool(failing))


def _status(result: Result, *, is_failing: bool) -> ExitStatus:
    if result.errors:
        return ExitStatus.ERROR
    if result.verification and not result.verification.passed:
        return ExitStatus.WORK_REMAINS
    if is_failing or (result.changes and not result.applied):
        return ExitStatus.WORK_REMAINS
    return ExitStatus.CLEAN


def _describe_rules(name: str | None, output: Output) -> None:
    from migrator.engine.catalogue import load_catalogue
    from migrator.reports.explain import explain, list_rules

    catalogue = load_catalogue()
    if name is None:
        output.write(list_rules(catalogue.rules, output.style))
    else:
        output.write(explain(catalogue.named(name), output.style))


def _split(values: tuple[str, ...]) -> list[str]:
    return [word for value in values for word in map(str.strip, value.split(",")) if word]


def _program() -> tuple[str, ...]:
    """How to start this tool again: it may live in a venv that is not on PATH."""
    script = Path(sys.argv[0])
    if script.parts[-2:] == ("migrator", "__main__.py"):
        return sys.orig_argv[0], "-m", "migrator"
    on_path = os.path.realpath(shutil.which(_NAME) or "") == os.path.realpath(script)
    return (sys.argv[0],) if script.name == _NAME and not on_path else (_NAME,)
