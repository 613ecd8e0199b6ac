"""Links: a `ref` value ties two subjects together."""

from collections.abc import Iterator

from pail.format.findings import Finding
from pail.store.view import View


def link_findings(view: View) -> Iterator[Finding]:
    return iter(())
