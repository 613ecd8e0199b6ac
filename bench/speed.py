"""Generate the data, run Pail and its baselines in turn, and print medians and ratios.

F is the time of `python -c "import click, orjson, zstandard"` in the same rounds. Making the stores takes about
ten minutes, most of it embedding; a later run with the same --work reuses them.
"""

import os
import tempfile
from pathlib import Path

import click
from tabulate import tabulate

from bench import histories, local, meaning, remote, waiting
from bench.bulk import bulk
from bench.hooks import hooks
from bench.huge import huge
from bench.peer import peer
from bench.projects import projects
from bench.rows import Row, Setting
from bench.stores import Stores

SECTIONS = {
    section.__name__: section
    for section in (
        local.exact,
        waiting.tables,
        local.skewed,
        histories.long_past,
        local.filters,
        waiting.everyday,
        meaning.hybrid,
        meaning.staying_open,
        waiting.mcp_start,
        waiting.beside_a_project,
        projects,
        hooks,
        bulk,
        waiting.closure,
        remote.bucket,
        remote.bucket_round_trips,
        huge,
    )
}


@click.command(help=__doc__)
@click.option("--work", type=click.Path(file_okay=False, path_type=Path), help="Keep the data here: about 3 GB.")
@click.option("--facts", default=1_000_000, type=click.IntRange(min=10_000), help="The size of the large stores.")
@click.option("--rounds", default=41, type=click.IntRange(min=1), help="How often each quick command runs.")
@click.option(
    "--only", multiple=True, type=click.Choice([*SECTIONS, "peer"]), help="Run just this section. `huge` runs only so."
)
@click.option("--peer", "peer_python", metavar="PYTHON", help="A Python with polign-recall, to compare with.")
def main(work: Path | None, facts: int, rounds: int, only: tuple[str, ...], peer_python: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = (work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for name in [name for name in os.environ if name.startswith(("PAIL_", "AWS_"))]:
            del os.environ[name]
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")
        setting = Setting(Stores(work), facts, rounds)
        sections = SECTIONS | ({"peer": lambda setting: peer(setting, peer_python)} if peer_python else {})
        rows: list[Row] = []
        for name, section in sections.items():
            if name in only or not (only or section is huge):
                click.echo(f"running {name}", err=True)
                rows += section(setting)
    verdicts = {True: "yes", False: "**no**", None: ""}
    click.echo(tabulate([(*row[:3], verdicts[row.met]) for row in rows], Row._fields, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
