"""The build cache. docs/build-cache.md says what it promises; child/compiler_cache/ keeps it."""

from migrator.verify.cache.launchers import with_cache

__all__ = ["with_cache"]
