"""The flags that choose a language model."""

import click

from pail.cli.options import together

model_options = together(
    click.option(
        "--model", metavar="NAME", help="A language model, or anthropic:NAME or openai:NAME. Default: PAIL_MODEL."
    ),
    click.option("--model-url", metavar="URL", help="Its endpoint. Default: PAIL_MODEL_URL."),
)
