"""Projects: where they stand, and changing that."""

from datetime import date

from sayso import Change, Context, ToolError, tool

from . import _facts, _finding
from ._wording import done


@tool(
    risk="read",
    needs="projects",
    examples=[
        "how is the {project_name} project going",
        "{project_name}项目进展",
        "who owns {project_name}",
        "what is the status of {project_name}",
        "what's the status of {project_name}",
        "status of {project_name}",
        "how is {project_name} going",
        "when is {project_name} due",
        "list the projects",
        "what projects are there",
        "{project_name}项目进展如何",
        "{project_name}项目怎么样了",
        "{project_name}项目的状态是什么",
        "谁负责{project_name}项目",
        "有哪些项目",
    ],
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
    examples=[
        "mark {project_name} as {status}",
        "把{project_name}改为{status}",
        "set {project_name} to {status}",
        "set the status of {project_name} to {status}",
        "change the status of {project_name} to {status}",
        "update {project_name} to {status}",
        "make {owner} the owner of {project_name}",
        "move the due date of {project_name} to {due_date}",
        "set the summary of {project_name} to {summary}",
        "把{project_name}项目的状态改为{status}",
        "把{project_name}项目标记为{status}",
        "把{project_name}项目的负责人改为{owner}",
        "把{project_name}项目的截止日期改为{due_date}",
    ],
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
