"""The group of commands, and how their failures end the process."""

import sys

import click

from ..errors import UsageError, WithProbError
from .serve import serve


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="withprob")
def withprob() -> None:
    """Answer SPARQL with what is known and what is likely."""


withprob.add_command(serve)


def main() -> None:
    try:
        withprob(prog_name="withprob")
    except WithProbError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
