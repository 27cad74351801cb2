import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def logged_in(service, **options):
    """A real browser on the admin. It fails on a script error, and on any request to another host."""
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"])
        page = browser.new_page(base_url=service.url, viewport={"width": 1360, "height": 820}, **options)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on(
            "request",
            lambda request: request.url.startswith((service.url, "data:")) or problems.append(request.url),
        )
        page.goto("/admin/")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", service.printed("Password"))
        page.press("[name=password]", "Enter")
        page.wait_for_selector("#embeddings")
        yield page
        browser.close()
    assert not problems, problems
