"""A real browser: an installed Chromium or Chrome, driven by Playwright."""

import shutil
from contextlib import contextmanager

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
MISSING = f"no browser: none of {', '.join(_PROGRAMS)} is on PATH"


def program():
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)


@contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program())
