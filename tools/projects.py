"""Projects: where they stand, and changing that."""

from datetime import date

from sayso import Change, Context, ToolError, tool

from . import _facts, _finding
from ._wording import done


@tool(
    risk="read",
    needs="projects",
    examples=["how is the {project_name} project going", "{project_name}项目进展"],
)
def get_project_status(ctx: Context, project_name: str | None = None) -> str:
    """Any question on a project: status, problems, owner, due date. Omit name for all. Not for changes."""
    try:
        return _finding.about_projects(ctx, project_name or None)
    except ToolError:
        if len(names := _facts.several(project_name or "")) > 1:
            return "\n".join(_finding.about_projects(ctx, name) for name in names)
        if project_name and (found := _finding.about_anything(ctx, project_name)):
            return found
        raise


@tool(
    risk="high",
    idempotent=True,
    needs="projects",
    examples=["mark {project_name} as {status}", "把{project_name}改为{status}"],
)
def update_project(
    ctx: Context,
    project_name: str,
    status: str | None = None,
    owner: str | None = None,
    due_date: date | None = None,
    summary: str | None = None,
) -> str:
    """Change a project's record. Give only the fields to change. Not for questions."""
    return done(
        ctx.directory.update_project(
            project_name, status=status, owner=owner, due_date=due_date, summary=summary
        )
    )


@update_project.preview
def _(
    ctx: Context,
    project_name: str,
    status: str | None,
    owner: str | None,
    due_date: date | None,
    summary: str | None,
) -> list[Change]:
    return ctx.directory.update_project(
        project_name, status=status, owner=owner, due_date=due_date, summary=summary, preview=True
    )
