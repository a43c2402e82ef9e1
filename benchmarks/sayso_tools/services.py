"""The job's tools, as a user of Sayso would declare them."""

from benchmarks import job

from sayso import tool

get_status = tool(risk="read")(job.get_status)
scale = tool(risk="high")(job.scale)
