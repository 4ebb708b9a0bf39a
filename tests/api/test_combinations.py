import pytest

from migrator import MigrateError, migrate


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"install": True}, "--install needs --apply"),
        ({"run": "pytest"}, "--run needs --verify"),
        ({"apply": True, "install": True, "run": "pytest"}, "--run needs --verify"),
        ({"against": "calls"}, "--against needs --verify"),
        ({"verify": True, "run": " "}, "--run is empty"),
        ({"record": "calls", "against": "old"}, "--record needs --run"),
        ({"record": "calls", "run": "pytest"}, "--record needs the old interpreter"),
        ({"record": "calls", "run": "pytest", "verify": True}, "needs --against OLD_PYTHON"),
        ({"record": "calls", "run": "pytest", "apply": True}, "needs --verify"),
        ({"undo": True, "install": True}, "--undo cannot be combined with --install"),
    ],
)
def test_options_that_do_not_go_together_change_nothing(tmp_path, options, message):
    source = tmp_path / "op.cpp"
    source.write_text(text := "#include <THC/THC.h>\n")
    with pytest.raises(MigrateError, match=message):
        migrate(tmp_path, **options)
    assert source.read_text() == text
