"""Planning an import of projects, which are known by their names."""

from sayso.hr import tables
from sayso.hr.importing.finder import Finder
from sayso.hr.importing.plan import OpenChanges, Plan, Row, stated
from sayso.hr.names import fold
from sayso.store.db import Tx


def plan_projects(tx: Tx, plan: Plan) -> None:
    findings = plan.table.findings
    finder = Finder(plan.stored(tx, tables.people))
    given: dict[str, tuple[int, Row]] = {}
    for record in plan.table.records:
        line, values = record["line"], stated(record, tables.projects)
        if not (key := fold(values["name"] or "")):
            findings.fault(line, "it has no name")
            continue
        if values.get("owner") and len(owners := finder.find(None, None, values["owner"])) == 1:
            values["owner"] = owners[0]["name"]
        elif values.get("owner") and any(map(str.isdigit, values["owner"])):
            findings.note(
                "Nobody in the directory has this owner's id, which is kept as it is", values["owner"]
            )
        first, earlier = given.setdefault(key, (line, values))
        if earlier != values:
            for each in (first, line):
                findings.fault(each, f"lines {first} and {line} are one project, but differ. Keep one")
    stored = {row["id"]: row for row in plan.stored(tx, tables.projects)}
    changes = OpenChanges(tx, "projects")
    for key, (line, values) in given.items():
        old = stored.pop(key, None)
        if line not in findings.faults:
            plan.put(old, (old or dict.fromkeys(tables.projects.c.keys())) | values | {"id": key})
            if old:
                changes.compare(plan, old, old["name"], values)
    plan.absent = len(stored)
