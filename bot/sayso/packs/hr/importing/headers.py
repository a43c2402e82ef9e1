"""The headers under which each field is known, the likeliest first, and the words that make up others.

Every word of a header must fit. A near match would take "Birth date" or "Manager name" for something else.
"""

import re
from functools import cache

from sayso.packs.hr.importing import header_words
from sayso.packs.hr.importing.cell_values import CURRENCIES, PERIODS, key, phrases
from sayso.packs.hr.importing.header_words import meanings

LONGEST = 100
# Ranks, after those of the listed headers.
BY_WORDS, VAGUE = 100, 200

_PERSON_ID = """employee id, employee number, employee no, employee nr, employee num, employee code, emp id,
    emp no, emp number, emp code, eeid, staff id, staff number, staff no, worker id, associate id, person id,
    person number, personnel number, gusto employee id, personalnummer, pers nr, personalnr,
    mitarbeiternummer, mitarbeiter id, mitarbeiter nr, matricule, 工号, 员工编号, 员工号, 员工id,
    职工号, 职工编号, 人员编号"""
_NAME = """full name, employee name, name, full legal name, legal name, last name first name, display name,
    ename, employee, worker, person, name des mitarbeiters, vollständiger name, mitarbeiter, nom complet,
    nom prénom, nom et prénom, prénom nom, salarié, employé, collaborateur, nom,
    姓名, 中文姓名, 中文名, 员工, 名字"""
_FIRST = "first name, given name, forename, legal first name, first, fname, vorname, prénom, 名"
_LAST = """last name, surname, family name, legal last name, last, lname, nachname, familienname,
    nom de famille, 姓, 姓氏"""
_EMAIL = """work email, email work, work email address, company email, business email, primary work email,
    email primary work, email, email address, mail, email id, ad email, user principal name, e mail adresse,
    email professionnel, adresse email, adresse mail, courriel, 工作邮箱, 企业邮箱, 公司邮箱, 邮箱, 电子邮箱,
    电子邮件, 邮件"""
_WHO = {
    "employee_id": _PERSON_ID,
    "email": _EMAIL,
    "employee": _NAME,
    "first_name": _FIRST,
    "last_name": _LAST,
}

# These may bound one job in a person's history, as well as their whole employment.
_SOME_START = "start date, start, started, startdatum, beginn, date de début, 开始日期"
_SOME_END = "end date, end, enddatum, ende, date de fin, 结束日期"
SOME_START, SOME_END = frozenset(phrases(_SOME_START)), frozenset(phrases(_SOME_END))

_PEOPLE = {
    "id": f"{_PERSON_ID}, id, business entity id, employee key, identifiant, 编号, 员工userid",
    "name": _NAME,
    "first_name": _FIRST,
    "middle_name": "middle name, middle initial, mid init, minit",
    "last_name": _LAST,
    "nickname": """nickname, preferred name, name preferred, preferred first name, known as, aliases,
        alias, english name, spitzname, rufname, surnom, 英文姓名, 英文名, 花名, 昵称""",
    "email": _EMAIL,
    "title": """job title, business title, position title, job titles, title, position, designation,
        job role, job, role, job name, title description, job profile, job class, stellenbezeichnung,
        berufsbezeichnung, jobtitel, stelle, funktion, beruf, intitulé du poste, poste, fonction, emploi,
        tätigkeit, 职位, 岗位, 职务, 职位名称, 岗位名称, job id, job code""",
    "department": """department name, dept name, department, dept, home department, department type, team,
        supervisory organization, org unit, agency name, agency, division, business unit, abteilung,
        bereich, département, service, équipe, 主部门, 部门, 部门名称, 所属部门, 所在部门, 1级部门,
        一级部门, department id, dept id, dept no""",
    "location": """work location, office location, location, location name, office, site, workplace,
        work location borough, branch, city, city name, standort, arbeitsort, büro, lieu de travail, lieu,
        bureau, ville, 办公地点, 工作地点, 工作城市, 城市""",
    "country": """work country, country, country code, country name, country region, country region name,
        land, pays, 国家""",
    "manager": """manager name, manager, line manager, reports to, reporting to, reporting manager,
        reports to name, direct manager, worker's manager, supervisor name, supervisor, boss,
        vorgesetzter, vorgesetzte, vorgesetzte r, führungskraft, responsable, responsable hiérarchique,
        supérieur, supérieur hiérarchique, 直属主管, 直属上级, 直接上级, 直属领导, 汇报对象, 上级, 主管,
        经理, n+1""",
    "manager_id": """manager's employee id, manager employee id, manager employee number, manager id,
        manager number, manager no, mgr id, mgr, supervisor id, reports to id, parent employee key,
        matricule responsable, 上级工号, 主管工号, 直属主管工号""",
    "manager_email": """manager work email, manager email, manager's email, manager email address,
        supervisor email, reports to email, 上级邮箱, 主管邮箱""",
    "hire_date": f"""most recent hire date, latest hire date, hire date, date of hire, date hired, hired,
        hired on, hiring date, date of joining, joining date, join date, date joined, joined, doj, hire dt,
        employment start date, employment date, agency start date, first day, eintrittsdatum, eintritt,
        einstellungsdatum, date d'embauche, date embauche, embauche, date d'entrée, date entrée,
        date d'arrivée, date de recrutement, 入职日期, 入职时间, 到岗日期, 入司日期, 入司时间,
        雇佣日期, {_SOME_START}""",
    "probation_end_date": """probation end, probation end date, end of probation, probation ends,
        probezeitende, ende der probezeit, fin de période d'essai, 试用期结束日期, 试用期截止日期""",
    "rehire_date": "rehire date, date of rehire, wiedereintritt",
    "service_date": """continuous service date, service date, seniority date, original hire date,
        orig hire date, date first hired, first hire date, ersteintritt, date d'ancienneté,
        首次入职日期""",
    "end_date": f"""termination date, date of termination, term date, date terminated, exit date,
        date of exit, leaving date, date of leaving, date left, separation date, relieving date,
        employment end date, last day of work, last working day, last day, austrittsdatum, austritt,
        date of separation, departure date, last working date, last date worked,
        date de sortie, date sortie, date de départ, 离职日期, 离职时间, {_SOME_END}""",
    "status": """status, employment status, worker status, leave status as of june 30, statut,
        beschäftigungsstatus, 状态, 在职状态, user type""",
    "active": "active, is active, account enabled, current flag, active flag, aktiv, actif, 是否在职",
    "left": "terminated, is terminated, termd, attrition, left, 是否离职",
    "salary": """annual salary, annual base salary, base salary, salary, annual base remuneration,
        yearly salary, annual pay, base pay, basic salary, gross salary, fix salary, fixed salary,
        salary amount, annual rt, monthly salary, monthly income, monthly pay, pay rate, compensation,
        pay, sal, jahresgehalt, monatsgehalt, gehalt, grundgehalt, bruttogehalt, salaire annuel,
        salaire annuel brut, salaire mensuel, salaire, salaire brut, salaire de base, rémunération, 年薪,
        salaire brut annuel, salaire brut mensuel, salaire mensuel brut, bruttolohn,
        月薪, 月工资, 基本薪资, 基本工资, 工资, 薪资, 薪水, 薪酬""",
    "hourly_rate": "hourly rate, hourly pay, hourly wage, stundenlohn, taux horaire, 时薪",
    "currency": """currency, compensation currency, salary currency, currency code, währung, devise, 币种,
        货币""",
    "pay_period": """salary interval, pay basis, paid per, pay per, salary period, pay period,
        salary or hourly""",
    "work_days": "work days, working days, arbeitstage, jours travaillés, 工作日",
    "allowance": "allowance, leave allowance, vacation allowance, annual leave allowance, urlaubsanspruch",
    "valid_from": "effective date, effective from, valid from, from date, gültig ab, date d'effet, 生效日期",
    "valid_to": "valid to, valid until, effective to, to date, gültig bis, 失效日期",
    "awaiting_entry": "awaiting entry",
}
_PROJECTS = {
    "name": """project name, project, name, title, projektname, projekt, nom du projet, projet, nom,
        项目名称, 项目, 名称""",
    "owner": """owner, project owner, project lead, lead, project manager, manager, assignee, owner email,
        projektleiter, projektleitung, verantwortlich, verantwortlicher, chef de projet, responsable,
        负责人, 项目负责人, 项目经理""",
    "status": "status, project status, state, health, stage, statut, état, 状态, 项目状态",
    "due_date": f"""due date, due, deadline, target date, fälligkeit, fällig am, termin, frist, échéance,
        date limite, 截止日期, 截止时间, {_SOME_END}""",
    "summary": """summary, description, project description, latest update, notes, beschreibung,
        zusammenfassung, résumé, 描述, 简介, 摘要, 项目描述, 备注""",
}
_TYPE = """leave type, type, time off type, absence type, leave policy custom name, leave policy, policy,
    policy name, category, abwesenheitsart, urlaubsart, art, typ, type de congé, type d'absence, 假期类型,
    请假类型, 假别, 类型"""
_UNIT = "unit, units, unit of time, einheit, unité, 单位"
_LEAVE = {
    **_WHO,
    "id": "leave request id, request id, leave id, absence id, 审批编号",
    "type": _TYPE,
    "start_date": f"""{_SOME_START}, leave start date, from, from date, first day, von, début, du, congé du,
        absence du, absent du, date du, 开始时间""",
    "end_date": f"{_SOME_END}, leave end date, to, to date, until, last day, bis, fin, au, 结束时间",
    "return_date": "return date",
    "days": """days, number of days, total days, total leave days, working days, duration, tage,
        arbeitstage, jours, nombre de jours, 天数, 请假天数""",
    "hours": "hours",
    "unit": _UNIT,
    "half_start": "half start, half day start, half day, halber tag, demi journée, 半天",
    "half_end": "half end, half day end",
    "status": """leave request status, request status, approval status, leave status, status, statut,
        审批状态, 状态""",
    "decision": "审批结果",
    "cancelled": "is cancelled",
    "rejected": "is rejected",
    "approver": "",
}
_BALANCES = {
    **_WHO,
    "employee_id": f"{_PERSON_ID}, id",
    "type": _TYPE,
    "days": """balance, remaining, days remaining, remaining days, remaining balance, days left,
        available, available balance, current balance, closing balance, balance days, leave balance,
        saldo, rest, resttage, solde, jours restants, 余额, 剩余天数, 假期余额""",
    "year": "year",
    "unit": _UNIT,
    "as_of": "as of, as of date, balance date, date, stand, stichtag, au, 截至日期, 截止日期, 日期",
}
FIELDS = {"people": _PEOPLE, "projects": _PROJECTS, "leave": _LEAVE, "balances": _BALANCES}

# The meanings that a header must have, and after the bar those that it may. See `header_words`.
# A leading "?" marks a header that serves only for want of a better one.
_WHO_WORDS = [
    ("employee_id", "person id |"),
    ("email", "email | person work"),
    ("employee", "person | name"),
    ("first_name", "first name | person"),
    ("last_name", "last name | person"),
    ("employee_id", "? asker id | person"),
    ("email", "? asker email |"),
    ("employee", "? asker | name"),
]
_TYPE_WORDS = [("type", "type | leave kind name request"), ("type", "type id | leave kind")]
_WORDED = {
    "people": [
        ("id", "person id |"),
        ("email", "email | person work"),
        ("manager_id", "owner id | person"),
        ("manager_email", "owner email | work"),
        ("manager", "owner name |"),
        ("hire_date", "hire | date time contract person"),
        ("hire_date", "start contract | date"),
        ("end_date", "exit | date time contract person asof"),
        ("end_date", "last days work | date"),
        ("end_date", "end contract | date"),
        ("work_days", "work days | schedule person"),
    ],
    "projects": [
        ("name", "project name |"),
        ("owner", "owner | project name"),
        ("owner", "owner | project person id email"),
        ("status", "status | project current"),
        ("due_date", "due | project date end"),
        ("due_date", "end | project date time"),
    ],
    "leave": [
        *_WHO_WORDS,
        *_TYPE_WORDS,
        ("id", "request id | leave"),
        ("start_date", "start date | leave kind"),
        ("start_date", "start | leave kind date time days"),
        ("start_date", "first days | leave kind date"),
        ("start_date", "? date | leave kind"),
        ("end_date", "end date | leave kind"),
        ("end_date", "end | leave kind date time days"),
        ("end_date", "last days | leave kind date"),
        ("return_date", "return | leave date days work due"),
        ("days", "days | leave kind work count id total length request used"),
        ("days", "length | leave kind total"),
        ("hours", "hours | leave kind work count id total length request used"),
        ("hours", "minutes | leave count total length"),
        ("unit", "unit | leave length time"),
        ("half_start", "half | days leave start first type"),
        ("half_end", "half | days leave end last"),
        ("status", "status | leave kind request decision current"),
        ("decision", "decision | leave request"),
        ("cancelled", "cancelled | leave request"),
        ("rejected", "rejected | leave request"),
    ],
    "balances": [
        *_WHO_WORDS,
        *_TYPE_WORDS,
        ("days", "remaining | leave days count id current end allowance total"),
        ("days", "? days | leave count id"),
        ("unit", "unit | leave remaining time"),
        ("year", "year | leave kind remaining"),
        ("as_of", "asof | date remaining"),
        ("as_of", "remaining date |"),
    ],
}
NOT_A_BALANCE = frozenset({"used", "earlier", "hours", "minutes", "date", "year", "start", "unrelated"})

# A file of balances may have a column for each type of leave instead. Each is a field of its own.
BALANCE_OF = "days:"

_AFFIX = re.compile("^(?:employee|emp|staff|worker|current|mitarbeiter|员工)|(?<=date)key$")
_BRACKET = re.compile(r"[(\[（]([^()\[\]（）]*)[)\]）]")
# Any other remark could change the meaning, as in "Email (personal)".
_FORM = re.compile(r"|required|optional|readonly|必填|[dmytja]{6,9}|yn|yesno|inclusive")
_REMARK = re.compile(_FORM.pattern + r"|days?|tage|jours|gross|brutto|brut|work")
_MONEY = re.compile(f"(?<![a-z])(?:{CURRENCIES})(?![a-z])|[$€£¥元]", re.IGNORECASE)
# Not a bare "month" or "year": a "Pay month" is no amount.
_PAY_WORDS = re.compile(
    "monthly|yearly|annual(?:ly)?|per(?:month|year|annum)|gross|monatlich(?:es)?|pro(?:monat|jahr)|brutto|"
    "mensuel(?:le)?|annuel(?:le)?|brute?|月度|年度|每月|税前"
)
_PERIOD_WORDS = {
    "year": "annual|annum|annuel|year|jahr|年",
    "month": "month|monat|mensuel|月",
    "hour": "hour|stunde|horaire|时",
}


_NOT_THEIR_NAME = ("id", "employee", "days", "decision", "cancelled", "rejected", "approver")


@cache
def _known(kind: str) -> dict[str, tuple[str, int]]:
    own = {key(field): (field, 0) for field in FIELDS[kind] if key(field) not in _NOT_THEIR_NAME}
    listed = {
        header: (field, rank)
        for field, text in FIELDS[kind].items()
        for rank, header in enumerate(phrases(text))
        if header
    }
    return own | listed


def recognise(kind: str, header: str) -> tuple[str, int] | None:
    """The field that a header names, and how far down its list the header stands."""
    known = _known(kind)
    plain = bare(header)
    # An "Employee type" is no type of leave.
    if kind != "people" and meanings(plain) in ({"person", "type"}, {"person", "status"}):
        return None
    for form in (key(header), plain, _AFFIX.sub("", plain)):
        if form in known:
            return known[form]
    if kind == "balances" and (typed := _balance_of(header)):
        return typed
    pay = _BRACKET.sub(lambda remark: "" if _is_unit(remark[1]) else remark[0], header)
    pay = bare(re.sub(r"[ _](?:in[ _]*)?$", "", _MONEY.sub("", pay).rstrip()))
    found = known.get(pay)
    if not found and known.get(_PAY_WORDS.sub("", pay), ("",))[0] == "salary":
        return "salary", BY_WORDS
    return found if found and found[0] in ("salary", "hourly_rate") else _by_words(kind, header)


def _by_words(kind: str, header: str) -> tuple[str, int] | None:
    found = meanings(_BRACKET.sub(lambda r: "" if _FORM.fullmatch(key(r[1])) else r[0], header))
    for rank, (field, pattern) in enumerate(_WORDED[kind]):
        needed, allowed = (set(part.split()) for part in pattern.lstrip("?").split("|"))
        if needed <= found <= needed | allowed:
            return field, rank + (VAGUE if pattern.startswith("?") else BY_WORDS)
    return None


def _balance_of(header: str) -> tuple[str, int] | None:
    found = meanings(header)
    rank = BY_WORDS if "remaining" in found else VAGUE
    allowed = {"kind", "leave", "days", "count"}
    allowed |= {"remaining", "current", "allowance", "total"} if "remaining" in found else set()
    return (BALANCE_OF + leave_type(header), rank) if "kind" in found and found <= allowed else None


def is_allowance(header: str, others: list[str]) -> bool:
    """Whether a header names only a type, of which another column says what is left."""
    found = meanings(header)
    return (
        "kind" in found
        and "remaining" not in found
        and any(
            "remaining" in meanings(other) and key(leave_type(header)) in key(other)
            for other in others
            if len(other) <= LONGEST
        )
    )


def leave_type(header: str) -> str:
    """The type of leave that a header such as "sick_days_left" names."""
    name = header_words.without(header, {"remaining", "current", "allowance", "total", "days", "count"})
    # Taken apart, "sans solde" would lose a word, and a compound would keep too many.
    whole = re.search("sans solde|urlaub(?=s?(?:tage|saldo|guthaben))", header.lower())
    return whole[0] if whole else name


def bare(header: str) -> str:
    return key(_BRACKET.sub(lambda remark: "" if _REMARK.fullmatch(key(remark[1])) else remark[0], header))


def _is_unit(remark: str) -> bool:
    return key(_MONEY.sub("", remark)) in ("", *PERIODS)


def pay_unit(header: str) -> tuple[str | None, str | None]:
    """The currency and the period that a header such as "Annual salary (EUR)" states."""
    currency = max(_MONEY.findall(header), key=len, default=None)
    remarks = (PERIODS.get(key(_MONEY.sub("", remark))) for remark in _BRACKET.findall(header))
    worded = (period for period, words in _PERIOD_WORDS.items() if re.search(words, header, re.IGNORECASE))
    return currency, next(filter(None, (*remarks, *worded)), None)
