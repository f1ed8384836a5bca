"""A real browser, watched for what no page may do."""

from urllib.parse import urlsplit

_AUDIT = """async () => (await axe.run({preload: false, resultTypes: ["violations"]})).violations
    .filter((rule) => ["serious", "critical"].includes(rule.impact))
    .flatMap((rule) => rule.nodes.map((node) => `${rule.id}: ${node.html}\\n${node.failureSummary}`))"""


class Browsing:
    """Each `open` is another person's browser, with cookies of its own."""

    def __init__(self, chromium):
        self._chromium = chromium
        self._contexts = []
        self._excused = []
        self._errors = []
        self._strays = []

    def open(self, url, token=None, **options):
        """A page at `url`, whose origin is the only one that it may reach. `options` go to `new_context`."""
        origin = "{0.scheme}://{0.netloc}/".format(urlsplit(url))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        context = self._chromium.new_context(base_url=origin, extra_http_headers=headers, **options)
        self._contexts.append(context)
        context.on("console", lambda said: said.type == "error" and self._errors.append(said.text))
        context.on("weberror", lambda thrown: self._errors.append(str(thrown.error)))
        context.on("request", lambda sent: sent.url.startswith(origin) or self._strays.append(sent.url))
        page = context.new_page()
        page.goto(url)
        return page

    def excuse(self, *phrases):
        """Chromium logs each refusal and each broken connection as an error. Name those that the test causes."""
        self._excused += phrases

    def close(self):
        for context in self._contexts:
            context.close()

    def verify(self):
        errors = [error for error in self._errors if not any(phrase in error for phrase in self._excused)]
        assert not errors, f"The console has errors: {errors}"
        assert not self._strays, f"Requests went to another origin: {self._strays}"


def audit(page, axe_source):
    """The debugger runs the script, so the page's Content-Security-Policy stays in force."""
    page.evaluate(axe_source)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        found = page.evaluate(_AUDIT)
        assert not found, f"{page.url} in {scheme}:\n" + "\n".join(found)
