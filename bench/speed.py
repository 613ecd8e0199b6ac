"""Run Pail and its baselines in turn, and print medians and ratios.

F is the time of `python -c "import click, orjson, zstandard"` in the same rounds. Making the stores takes about
twenty minutes; a later run with the same --work reuses them.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import click
from tabulate import tabulate

from bench.bulk import bulk
from bench.everyday import everyday
from bench.lived_in import new_cache
from bench.peer import peer
from bench.remote import bucket
from bench.stores import Setting, Stores
from bench.timing import Row

SECTIONS = {section.__name__: section for section in (everyday, bulk, bucket)}


@click.command(help=__doc__)
@click.option("--work", type=click.Path(file_okay=False, path_type=Path), help="Keep the data here: about 2 GB.")
@click.option("--facts", default=1_000_000, type=click.IntRange(min=10_000), help="The size of the large batch.")
@click.option("--rounds", default=21, type=click.IntRange(min=1), help="How often each quick command runs.")
@click.option("--only", multiple=True, type=click.Choice([*SECTIONS, "peer"]), help="Run just this section.")
@click.option("--peer", "peer_python", metavar="PYTHON", help="A Python with polign-recall, to compare with.")
def main(work: Path | None, facts: int, rounds: int, only: tuple[str, ...], peer_python: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = (work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        for name in [name for name in os.environ if name.startswith(("PAIL_", "AWS_"))]:
            del os.environ[name]
        os.environ["XDG_CACHE_HOME"] = str(new_cache(Path(scratch)))
        rows: list[Row] = []
        for name, section in (SECTIONS | ({"peer": partial(peer, python=peer_python)} if peer_python else {})).items():
            if name in only or not only:
                click.echo(f"running {name}", err=True)
                rows += section(Setting(Stores(work), facts, rounds))
    click.echo(tabulate(rows, ["what", "ms", "times F", "MiB", "beside"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
