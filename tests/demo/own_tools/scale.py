"""A visitor's own tool, with an argument for each kind of field in the Edit dialog."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from sayso import tool


@tool(risk="high", examples=["scale {service} to {replicas} in {region} until {until}"])
def scale(
    service: Annotated[str, Field(max_length=20)],
    replicas: Annotated[int, Field(multiple_of=2)],
    region: Literal["europe", "asia"],
    until: date,
) -> str:
    """Set how many copies of a service run."""
    return f"{service} runs {replicas} copies in {region} until {until}."
