import re

from click.testing import CliRunner

from bench.librarian import main
from pail.store.system import http


def test_the_checks_cost_a_perfect_model_no_fact(monkeypatch):
    """And the labels answer in its place, with no request to any server."""
    monkeypatch.delattr(http, "_send")
    output = CliRunner().invoke(main, ["--perfect"], catch_exceptions=False).output
    figures = dict(re.split(r"  +", line) for line in output.splitlines())
    assert (figures["precision"], figures["recall"]) == ("1.00 (45 of 45)",) * 2
    assert figures["wrong endings"] == "0"
