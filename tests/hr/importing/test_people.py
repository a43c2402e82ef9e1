"""Deciding on an import, and importing again."""

from datetime import date

import pytest

from hr.acme import employee_for
from hr.importing.conftest import Terminal
from sayso.domain.errors import SetupError
from sayso.packs.hr import importing
from sayso.packs.hr.people import identity
from sayso.store import audit

ROSTER = "id,name,email,title,manager\n1,Al Roy,al@example.com,Clerk,2\n2,Bo Chan,bo@example.com,Lead,\n"


def test_an_import_is_written_and_put_on_record(any_office):
    any_office.load(ROSTER)
    assert any_office.people("name", "manager") == [("Al Roy", "Bo Chan"), ("Bo Chan", "")]
    assert ("=al roy", "1") in any_office.rows("name_keys")
    with any_office.db.reading() as tx:
        assert identity.datasets(tx) == {"people"}
        assert [(row["event"], row["values"]["added"]) for row in audit.read(tx.conn)] == [("imported", 2)]


@pytest.mark.parametrize(("flags", "code", "said"), [((), 1, "Pass --yes"), (("--dry-run",), 0, "dry run")])
def test_nothing_changes_without_a_yes(office, flags, code, said):
    result = office.attempt(ROSTER, *flags)
    assert (result.code, office.rows("people"), office.rows("datasets")) == (code, [], [])
    assert said in result.text
    assert "2 to add" in result.text


@pytest.mark.parametrize(("answers", "expected"), [("mdy\ny\ny\n", [("2020-03-04",)]), ("mdy\ny\nn\n", [])])
def test_at_a_terminal_doubts_are_asked(office, monkeypatch, answers, expected):
    monkeypatch.setattr("sys.stdin", Terminal(answers))
    office.attempt("name,hired\nAl Roy,03/04/2020\nBo Chan,soon\n")
    assert office.people("hire_date") == expected


def test_a_bad_row_stops_everything_unless_it_is_skipped(office):
    content = ROSTER + "3,Cy Diaz,cy at example,Clerk,\n"
    assert 'line 4: email "cy at example" is not one email address' in office.refusal(content)
    assert "Bad rows skipped: 1" in office.load(content, "--skip-bad-rows")
    assert office.people("id") == [("1",), ("2",)]


def test_a_map_is_remembered_until_it_is_forgotten(any_office):
    any_office.load("id,Who,Since\n1,Al Roy,2020-03-17\n", "--map", "Who=name", "--map", "Since=hire_date")
    any_office.load("id,WHO,Since\n2,Bo Chan,2021-03-17\n")
    any_office.load("id,Who,Since\n3,Cy Diaz,2022-03-17\n", "--map", "Since=auto")
    assert any_office.people("hire_date") == [("2020-03-17",), ("2021-03-17",), ("",)]
    assert 'Did you mean "title"?' in any_office.refusal(ROSTER, "--map", "titel=department")


def test_a_later_file_changes_only_what_it_holds(any_office):
    any_office.load(ROSTER)
    assert 'title "Clerk" -> nothing' in any_office.load("id,name,title\n1,Al Stone,\n")
    assert any_office.people("name", "email", "title", "manager", "status") == [
        ("Al Stone", "al@example.com", "", "Bo Chan", "active"),
        ("Bo Chan", "bo@example.com", "Lead", "", "active"),
    ]
    assert ("=al roy", "1") not in any_office.rows("name_keys")
    any_office.load("email,salary\nbo@example.com,50000\n")
    assert any_office.people("id", "salary") == [("1", ""), ("2", "50000")]


def test_people_without_ids_are_recognised_again(office):
    office.load("name,team,hired\nAl Roy,Sales,2020-03-17\nAl Roy,IT,2015-01-05\n")
    office.load("name,team,hired\nAl Roy,Legal,2015-01-05\nAl Roy,Sales,2020-03-17\nAl Roy,Ops,2024-01-08\n")
    assert sorted(office.people("department")) == [("Legal",), ("Ops",), ("Sales",)]
    assert "could be any of several people" in office.refusal("name,title\nAl Roy,Lead\nAl Roy,Clerk\n")


def test_people_keep_everything_when_a_file_gives_them_ids(any_office):
    any_office.load("name,email,manager\nAl Roy,al@example.com,Bo Chan\nBo Chan,bo@example.com,\n")
    any_office.load("employee,start\nBo Chan,2026-03-17\n", kind="leave")
    any_office.approve(employee_for(any_office.db, "U2", "bo@example.com"), "title", None, "Chief")
    any_office.load("id,name,email\n2,Bo Chan,bo@example.com\n")
    assert any_office.people("id", "title", "manager_id") == [("", "", "2"), ("2", "Chief", "")]
    assert any_office.rows("leave", "person_id") == any_office.rows("bindings", "person_id") == [("2",)]


def test_ids_that_lost_their_zeros_are_the_same_people(office):
    office.load("id,name\n007,Al Roy\n")
    assert "1 unchanged" in office.load("id,name\n7,Al Roy\n")


def test_an_id_is_not_handed_to_a_stranger(office):
    office.load(ROSTER)
    assert 'the id "1" belongs to Al Roy' in office.refusal("id,name,email\n1,Cy Diaz,cy@example.com\n")


def test_an_approved_change_stands_until_a_file_agrees(any_office):
    any_office.load(ROSTER)
    any_office.approve("1", "title", "Clerk", "Buyer")
    assert 'Al Roy: title was approved as "Buyer", but the file has "Clerk"' in any_office.load(ROSTER)
    assert any_office.people("title")[0] == ("Buyer",)
    [change] = any_office.export("changes")
    assert [change[name] for name in ("id", "name", "before", "after")] == ["1", "Al Roy", "Clerk", "Buyer"]
    any_office.load(ROSTER.replace("Clerk", "Buyer"))
    assert any_office.export("changes") == []
    assert any_office.export("changes", "--all")[0]["state"] == "caught_up"


def test_the_file_can_overrule_a_change(office):
    office.load(ROSTER)
    office.approve("1", "title", "Clerk", "Buyer")
    office.load(ROSTER, "--prefer-file")
    assert office.people("title")[0] == ("Clerk",)
    assert office.export("changes", "--all")[0]["state"] == "overruled"


def test_our_own_export_does_not_pass_for_the_hr_system(office):
    office.load(ROSTER)
    office.approve("1", "end_date", None, "2024-01-31")
    office.approve("2", "manager_id", None, "1")
    office.approve("2", "title", "Lead", "Chief", effective=date(2099, 1, 1))
    text = office.load(office.run("export", "people").text)
    assert "2 unchanged" in text
    assert "Conflicts" not in text
    assert len(office.export("changes")) == 3


def test_a_change_approved_while_the_plan_is_read_is_not_undone(any_office):
    any_office.load(ROSTER)
    any_office.approve("1", "title", "Clerk", "Buyer")
    plan = importing.prepare(
        any_office.db, "people", any_office.file(ROSTER), importing.Options(prefer_file=True)
    )
    any_office.approve("1", "title", "Buyer", "Chief")
    importing.apply(any_office.db, plan)
    assert any_office.people("title")[0] == ("Chief",)


def test_a_plan_overtaken_by_another_import_is_dropped(any_office):
    plan = importing.prepare(any_office.db, "people", any_office.file(ROSTER), importing.Options())
    any_office.load("id,name\n1,Cy Diaz\n")
    with pytest.raises(SetupError, match="Run it again"):
        importing.apply(any_office.db, plan)
    assert any_office.people("name") == [("Cy Diaz",)]


def test_a_write_that_fails_leaves_nothing(any_office):
    plan = importing.prepare(any_office.db, "people", any_office.file(ROSTER), importing.Options())
    plan.added[-1]["status"] = "not a status"
    with pytest.raises(SetupError, match="nothing changed"):
        importing.apply(any_office.db, plan)
    assert any_office.rows("people") == []


def test_an_exported_formula_is_disarmed_and_comes_back(office):
    office.load("id,name,title\n1,Al Roy,=1+1\n")
    assert office.people("title") == [("'=1+1",)]
    assert "1 unchanged" in office.load(office.run("export", "people").text)
