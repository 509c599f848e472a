import os
import shutil
import subprocess

import pytest


@pytest.fixture
def open_page(tmp_path):
    """A function that gives a page's DOM after a real browser has loaded it."""
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)

    def dom_of(page):
        command = [browser, *flags, f"--user-data-dir={tmp_path / 'browser'}", "--dump-dom"]
        options = {"capture_output": True, "text": True, "check": True, "timeout": 120}
        return subprocess.run([*command, page.as_uri()], **options).stdout

    return dom_of
