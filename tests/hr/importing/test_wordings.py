"""Other systems' words for the same facts."""

import re
from datetime import date

import pytest

from sayso.packs.hr import importing
from sayso.packs.hr.importing.options import Unsettled
from sayso.packs.hr.importing.weekdays import read_week

ROSTER = "id,name,email\nK1,Al Roy,al@example.com\n"
WEEK, MONDAY = "2026-03-16,2026-03-20", "2026-03-16,2026-03-16"
SICK = f"Al Roy,Sick,{WEEK}"
PLAIN = "name,type,start,end"


def leave(office):
    rows = office.rows("leave", "type", "start_date", "end_date", "days", "status")
    return "; ".join(f"{kind} {a.day}-{b.day} {days} {status}" for kind, a, b, days, status in rows)


def balances(office):
    return dict(office.rows("balances", "type", "days"))


LEAVE = {
    "EMPLOYEENAME,LEAVETYPE,LEAVEBEGINS,LEAVEENDS,REQUESTSTATE": (f"{SICK},New", "Sick 16-20 None pending"),
    "staffId,What,absenceFrom,absenceTo,Step": (f"K1,PTO,{WEEK},Denied", "PTO 16-20 None rejected"),
    "Date,User ID,Type,Date from,Date to": (f"2026-01-05,K1,Sick,{WEEK}", "Sick 16-20 None approved"),
    "Name,Type,From,Back to work": ("Al Roy,Sick,2026-03-16,2026-03-23", "Sick 16-20 None approved"),
    f"{PLAIN},Approved?": (f"{SICK},N", "Sick 16-20 None rejected"),
    f"{PLAIN},Status,Withdrawn": (f"{SICK},Approved,TRUE", "Sick 16-20 None cancelled"),
    f"{PLAIN},Days,Hours,Requester email": (f"{SICK},4,32,bo@example.com", "Sick 16-20 4.0 approved"),
    "Name,Absence type,Absence reason,From,To": (f"Al Roy,planned,Sick,{WEEK}", "Sick 16-20 None approved"),
    "Pers.-Nr.,Fehlzeitenart,Urlaubsbeginn,Urlaubsende,Urlaubstage,Genehmigungsstatus": (
        f'K1,Urlaub,{WEEK},"4,5",eingereicht',
        "Urlaub 16-20 4.5 pending",
    ),
    "Matricule salarié,Motif,Début du congé,Fin du congé,Nb jours ouvrés,État de la demande": (
        f"K1,RTT,{WEEK},5,Refusée",
        "RTT 16-20 5.0 rejected",
    ),
    "申请人工号,休假类别,请假开始日期,请假结束日期,请假时长,流程状态,审核结果": (
        f"K1,事假,{WEEK},5天,已完成,不通过",
        "事假 16-20 5.0 rejected",
    ),
}


@pytest.mark.parametrize("header", LEAVE)
def test_leave_is_read_by_the_words_of_its_header_and_by_its_values(office, header):
    row, expected = LEAVE[header]
    office.load(ROSTER)
    office.load(f"{header}\n{row}\n", kind="leave")
    assert leave(office) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name,Annual Leave,Used,Days left\nAl Roy,30,12,18\n", {"vacation": 18}),
        ("name,Employee type,Balance\nAl Roy,Full time,18\n", {"vacation": 18}),
        ("name,PTO total,PTO taken,PTOAvailable\nAl Roy,30,12,18\n", {"pto": 18}),
        ("name,study_days_left,sick_leave_balance\nAl Roy,2,6\n", {"study": 2, "sick leave": 6}),
        ("Name;Urlaubstage;Resturlaubstage\nAl Roy;30;18\n", {"urlaub": 18}),
        ("Matricule;CP acquis;Solde CP;Solde RTT\nK1;25;18;3\n", {"cp": 18, "rtt": 3}),
        ("工号,年假额度,剩余年假(天),调休余额\nK1,10,6,1\n", {"年假": 6, "调休": 1}),
        ("id,Leave year,type,balance\nK1,2021,PTO,9\nK1,2020,PTO,1\nK1,2099,PTO,30\n", {"PTO": 9}),
    ],
)
def test_a_balance_is_what_is_left(office, content, expected):
    office.load(ROSTER)
    office.load(content, kind="balances")
    assert balances(office) == expected


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("leave", f"name,type,Date,Away starting,Away until\nAl Roy,Sick,2026-01-05,{WEEK}", "16-20"),
        ("leave", "name,type,start,Back at desk\nAl Roy,Sick,2026-03-16,2026-03-23", "16-20"),
        ("leave", f"{PLAIN},Manager sign-off\n{SICK},no", "rejected"),
        ("leave", f"{PLAIN},Team approval,HR approval\n{SICK},Approved,Pending", "pending"),
        ("leave", f"{PLAIN},Approved by\n{SICK},\nAl Roy,Sick,{MONDAY},Bo", "16-20 None pending"),
        ("leave", f"{PLAIN},Chargeable days\n{SICK},3", "3.0"),
        ("leave", f"name,start,end,Reason\nAl Roy,{WEEK},Moving house", "Moving house"),
        ("balances", "name,PTO left,Wellness left\nAl Roy,9,2", "{'pto': 9.0, 'wellness': 2.0}"),
        ("balances", "name,Leave balance,Sick balance\nAl Roy,9,2", "{'sick': 2.0, 'vacation': 9.0}"),
    ],
)
def test_no_default_stands_in_for_an_unread_column_and_the_advice_settles_it(office, kind, content, expected):
    office.load(ROSTER)
    flags = []
    assert "is not read, but may hold" in office.refusal(content, kind=kind)
    while (result := office.attempt(content, "--yes", *flags, kind=kind)).code:
        flags += ["--map", re.search('--map "(.+?)"', result.text)[1]]
        assert len(flags) <= 4
    assert expected in leave(office) + str(balances(office))


def test_a_column_that_is_left_out_is_not_asked_about_again(office):
    office.load(ROSTER)
    path = office.file(f"name,start,end,Reason\nAl Roy,{WEEK},Dentist\n")
    with pytest.raises(Unsettled) as doubt:
        importing.prepare(office.db, "leave", path, importing.Options())
    options = doubt.value.answered(importing.Options(), "ignore")
    importing.apply(office.db, importing.prepare(office.db, "leave", path, options))
    assert "1 unchanged" in office.load(path, kind="leave")
    assert office.rows("leave", "type") == [(None,)]


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("leave", f"{PLAIN},Dauer (Std.)\nAl Roy,Sick,{MONDAY},1", "counts in hours"),
        ("leave", f"{PLAIN},Amount,Unité\nAl Roy,Sick,{MONDAY},1,heures", "counts in hours"),
        ("leave", f"{PLAIN}\nAl Roy,Sick,2026-03-16 09:00,2026-03-16 10:30", "counts in hours"),
        ("leave", f"{PLAIN},Status\n{SICK},Closed", "decided, but not how"),
        ("balances", "name,Vacation,Taken\nAl Roy,30,12", '"Vacation" is not read'),
        ("balances", "name,type,days\n", "no rows below it"),
        ("balances", "employee id,name,balance\nK1,Bo Chan,3", '"K1" belongs to Al Roy, not Bo Chan'),
        ("people", "id,name,Working days\nK1,Al Roy,3", '"3" does not say which days'),
        ("people", "id,name,Départ réel le\nK1,Al Roy,17/03/2021", "Départ réel le=end_date"),
    ],
)
def test_what_would_be_a_guess_is_refused(office, kind, content, cause):
    office.load(ROSTER)
    assert cause in office.refusal(content, kind=kind)


@pytest.mark.parametrize("header", ["ownerId", "PROJECT_LEAD_ID", "Matricule du responsable", "负责人工号"])
def test_an_owner_may_be_an_id(office, header):
    office.load(ROSTER)
    office.load(f"project,{header}\nAtlas,K1\n", kind="projects")
    assert office.rows("projects", "owner") == [("K1",)]


@pytest.mark.parametrize(
    "header", ["N° salarié;Date de fin de contrat", "ID employé;Sortie", "Numéro de matricule;Date départ"]
)
def test_a_french_roster_has_ids_and_leavers(office, header):
    office.load(f"{header};Nom;Prénom\n7;17/03/2021;Roy;Al\n")
    assert office.rows("people", "id", "end_date") == [("7", date(2021, 3, 17))]


def test_a_roster_without_emails_gets_a_warning_unless_they_are_known(office):
    assert "can be linked to a Slack account" in office.load("id,name\nK1,Al Roy\n")
    office.load(ROSTER)
    assert "Slack" not in office.load("id,title\nK1,Clerk\n")


@pytest.mark.parametrize(
    "text",
    [
        *("Thu, Tue & Wed", "tuesday to thursday", "TueWedThu", "Tues–Thurs", "Tue-Wed-Thu", "Di-Do"),
        *("dienstags, mittwochs und donnerstags", "du mardi au jeudi", "mar./mer./jeu.", "周二至周四"),
        *("星期二、三、四", "每周二三四"),
    ],
)
def test_a_week_as_typed(text):
    assert read_week(text) == "Tue Wed Thu"


@pytest.mark.parametrize("text", ["3", "0.6", "3 days", "MTWTF", "Di", "三天", "每周三天", "Mon-", "not Fri"])
def test_less_than_a_week_is_refused(text):
    with pytest.raises(ValueError, match="which days"):
        read_week(text)


def test_work_days_are_exported_and_cleared(office):
    office.load("id,name,Work pattern\n1,Al Roy,Sun-Tue\n2,Bo Chan,\n")
    assert office.people("work_days") == [("Mon Tue Sun",), ("",)]
    assert "2 unchanged" in office.load(office.run("export", "people").text)
    office.load("id,work days\n1,\n")
    assert office.people("work_days") == [("",), ("",)]
