"""`sayso chat`."""

import typer

app = typer.Typer()
