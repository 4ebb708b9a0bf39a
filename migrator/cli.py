"""The `migrate-thc` command."""

import atexit
import gc
import os
import shutil
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from migrator.api.migration import migrate
from migrator.api.options import Options
from migrator.core.errors import ExitStatus, MigrateError
from migrator.core.findings import Severity
from migrator.core.garbage import collect_rarely
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports import FORMATS, View, render
from migrator.reports.output import Output, open_output, tell
from migrator.reports.progress import ProgressBar
from migrator.reports.showing import show_patch, show_report

if TYPE_CHECKING:
    from migrator.config import Settings

_NAME = "migrate-thc"
_ARGUMENTS = "migrator.arguments"
_FOR_PEOPLE = ("full", "concise")
_FILE = click.Path(readable=False)
_AS_INSTALLED = "[default: that of --python, or the newest]"
_EPILOG = """\b
Exit status:
  0  nothing to do, or all done
  1  a dry run has a change to make, a finding at or above --fail-on remains,
     or --verify or --install failed
  2  bad usage or configuration, an internal error, --undo cannot be done,
     a build lacks PyTorch or a compiler, or --against cannot be used
"""


class _Options(Options):
    paths: tuple[str, ...]
    rules: tuple[str, ...]
    diff: bool
    output_format: str | None
    output_file: str | None
    explain: str | None
    list_rules: bool


def _complete_rule(context: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from migrator.adoption.completion import completions

    return completions(typed, context.params.get("rules") or (), is_list=option.multiple)


def _split(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [word for value in values for word in map(str.strip, value.split(",")) if word]


_list_option = partial(click.option, multiple=True, callback=_split)
_rules_option = partial(_list_option, metavar="RULES", shell_complete=_complete_rule)
_version_option = partial(click.option, metavar="X.Y")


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
@click.argument("paths", nargs=-1, type=_FILE, metavar="[PATH]...")
@click.option("--apply", "--fix", "apply", is_flag=True, help="Write the safe fixes.")
@click.option("--undo", is_flag=True, help="Take back the last --apply under these paths.")
@click.option(
    "--unsafe-fixes/--no-unsafe-fixes",
    default=None,
    help="Include fixes that change behaviour on purpose.",
)
@click.option("--diff", is_flag=True, help="Print only the patch, fit for `git apply`.")
@click.option(
    "--output-format",
    type=click.Choice(list(FORMATS)),
    help="The form of the report.  [default: full]",
)
@click.option(
    "-o", "--output-file", type=_FILE, metavar="FILE", help="Write to FILE and not to stdout."
)
@_rules_option(
    "--select", help="Run only these rule names, families or severities, separated by commas."
)
@_rules_option("--extend-select", help="Run these as well.")
@_rules_option("--ignore", help="Do not run these.")
@_list_option(
    "--exclude",
    metavar="PATTERNS",
    help="Leave out files and folders that match these patterns, separated by commas.",
)
@click.option(
    "--force-exclude/--no-force-exclude",
    default=None,
    help="Apply --exclude to paths that are named directly too.",
)
@click.option(
    "--fail-on",
    type=click.Choice([severity.value for severity in Severity]),
    help="Exit 1 if a finding at or above this severity remains.  [default: blocker]",
)
@click.option("--baseline", type=_FILE, metavar="FILE", help="Accept the findings listed in FILE.")
@click.option(
    "--write-baseline", type=_FILE, metavar="FILE", help="List all present findings in FILE."
)
@click.option(
    "--changed-since",
    metavar="REF",
    help="Keep to the files that were touched since the merge base with the git revision REF.",
)
@click.option(
    "--rules",
    multiple=True,
    type=click.Path(readable=False, file_okay=False),
    metavar="DIR",
    help="Add your own rules, from the TOML files in DIR.",
)
@click.option("--config", type=_FILE, metavar="FILE", help="Take the settings from FILE.")
@click.option("--isolated", is_flag=True, help="Read no settings file.")
@_version_option("--from-torch", help="What the code was written for.  [default: inferred]")
@_version_option("--target-torch", help=f"The PyTorch that it must run on.  {_AS_INSTALLED}")
@_version_option("--target-cuda", help=f"The CUDA that it must build with.  {_AS_INSTALLED}")
@click.option(
    "--verify",
    is_flag=True,
    help="Build and import the result in a temporary copy. This runs the project's code.",
)
@click.option(
    "--run",
    metavar="COMMAND",
    help="With --verify: run COMMAND in the copy, and probe each call into the extension.",
)
@click.option(
    "--against",
    metavar="PYTHON_OR_FILE",
    help="Compare each call with the untouched code under an old interpreter, or a recording.",
)
@click.option("--record", type=_FILE, metavar="FILE", help="Save the old calls for --against FILE.")
@click.option("--install", is_flag=True, help="With --apply: build it, and install it in --python.")
@click.option("--python", metavar="EXE", help="The interpreter whose PyTorch is the target.")
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many checkouts are analysed, or compilers run, at once.  [default: the cores]",
)
@click.option(
    "--explain",
    metavar="TEXT",
    shell_complete=_complete_rule,
    help="Describe a rule, a symbol, a header or a pasted error. With -, read it from stdin.",
)
@click.option("--list-rules", is_flag=True, help="List every rule.")
@click.version_option(package_name=_NAME, message=f"{_NAME} %(version)s")
@click.pass_context
def main(context: click.Context, /, paths: tuple[str, ...], **given: Any) -> None:
    """Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10.

    Each PATH is a folder or a file; the default is the working folder. Without --apply this is a
    dry run: it shows the diff and the report, and changes nothing.
    """
    collect_rarely()
    # Spares the interpreter a last search for garbage.
    atexit.register(gc.freeze)
    options = _Options(paths=paths or (".",), **given)
    _check_usage(options)
    status = ExitStatus.ERROR
    try:
        _check_output(options)
        with open_output(options.output_file) as output:
            status = _run(options, context.meta[_ARGUMENTS], output)
    except MigrateError as error:
        tell("error", error.message, error.details)
    except KeyboardInterrupt:
        tell("error", "interrupted")
    except Exception as error:
        tell("error", f"{_NAME} failed with an internal error ({type(error).__name__}: {error})")
    context.exit(status)


def _check_usage(options: _Options) -> None:
    modes = {
        "--apply": options.apply,
        "--undo": options.undo,
        "--diff": options.diff,
        "--explain": options.explain is not None,
        "--list-rules": options.list_rules,
    }
    chosen = [flag for flag, is_on in modes.items() if is_on]
    # These print text of their own, which a program that asked for JSON could not read.
    possible = (None, *_FOR_PEOPLE, "json") if options.undo else (None, *_FOR_PEOPLE)
    if not options.apply and options.output_format not in possible:
        chosen.append(f"--output-format {options.output_format}")
    if len(chosen) > 1:
        raise click.UsageError(f"{chosen[0]} cannot be combined with {chosen[1]}.")
    builds = ("verify", "install", "run", "against", "record")
    if options.list_rules or options.explain is not None:
        if name := next((name for name in builds if getattr(options, name)), None):
            raise click.UsageError(f"--{name} cannot be combined with {chosen[0]}.")
    if "" in options.paths:
        # An unset shell variable must not stand for the working folder.
        raise click.UsageError("PATH is empty.")
    if "" in (*options.rules, options.config, options.baseline, options.write_baseline):
        raise click.UsageError("The name of a FILE or DIR is empty.")


def _check_output(options: _Options) -> None:
    if options.output_file is None or options.output_file == "-":
        return
    from migrator.adoption.inputs import refuse_input

    names = [options.config, options.baseline, options.write_baseline, options.python]
    names += [options.against, options.record]
    given = [Path(name) for name in (*names, *options.rules) if name]
    # The run itself reports broken settings.
    with suppress(MigrateError):
        settings = _settings(options)
        given += filter(None, (settings.baseline, *settings.rules))
    paths = [Path(path) for path in options.paths]
    refuse_input("-o", Path(options.output_file), paths, given)


def _run(options: _Options, arguments: tuple[str, ...], output: Output) -> ExitStatus:
    if options.list_rules or options.explain is not None:
        _describe_rules(options, output)
        return ExitStatus.CLEAN

    if options.undo:
        from migrator.reports import undone

        # No settings are read: broken ones must not stand in the way.
        result, view = _migrate(options), View(output.style)
        is_json = options.output_format == "json"
        output.write(render("json", result, view) if is_json else undone.render(result, view))
        return ExitStatus.CLEAN

    output_format = options.output_format or _settings(options).output_format
    result = _migrate(options)
    # Before the report, which ends with the verdict.
    for error in result.errors:
        tell("error", error)
    if options.write_baseline is not None and not result.errors:
        tell("note", f"wrote {counted(result.accepted, 'finding')} to {options.write_baseline}")
    if options.diff:
        show_patch(result, output)
    else:
        show_report(output_format, result, View(output.style, _program(), arguments), output)
    return exit_status(result)


def _migrate(options: _Options) -> Result:
    bar = ProgressBar(sys.stderr)

    def say(kind: Literal["note", "verify", "install"], message: str) -> None:
        bar.clear()
        tell(kind, message)

    shared = {name: getattr(options, name) for name in Options.__annotations__}
    try:
        return migrate(
            **shared,
            progress=partial(say, "install" if options.install else "verify"),
            on_file=bar.update,
            on_note=partial(say, "note"),
        )
    finally:
        bar.clear()


def _settings(options: _Options) -> "Settings":
    from migrator.config import load_settings

    return load_settings(map(Path, options.paths), options.config, isolated=options.isolated)


def exit_status(result: Result) -> ExitStatus:
    if result.errors:
        return ExitStatus.ERROR
    if not all(stage.passed for stage in (result.verification, result.installation) if stage):
        return ExitStatus.WORK_REMAINS
    if result.failing or (result.changes and not result.applied):
        return ExitStatus.WORK_REMAINS
    return ExitStatus.CLEAN


def _describe_rules(options: _Options, output: Output) -> None:
    from migrator.adoption.choice import known_rules
    from migrator.reports.explain import explain, list_rules

    catalogue = known_rules(_settings(options), map(Path, options.rules))
    if options.explain is None:
        output.write(list_rules(catalogue.rules, output.style))
    elif any(rule.name == options.explain for rule in catalogue.rules):
        output.write(explain(catalogue.named(options.explain), output.style))
    else:
        from migrator.reports.lookup import explain_text

        is_piped = options.explain == "-"
        text = sys.stdin.buffer.read().decode(errors="replace") if is_piped else options.explain
        output.write(explain_text(text, catalogue, output.style))


def _program() -> tuple[str, ...]:
    """How to start this tool again: it may live in a venv that is not on PATH."""
    script = Path(sys.argv[0])
    if script.parts[-2:] == ("migrator", "__main__.py"):
        return sys.orig_argv[0], "-m", "migrator"
    on_path = os.path.realpath(shutil.which(_NAME) or "") == os.path.realpath(script)
    return (sys.argv[0],) if script.name == _NAME and not on_path else (_NAME,)
