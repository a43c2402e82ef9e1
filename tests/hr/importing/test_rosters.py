"""The shapes in which HR systems and sample databases write a roster."""

import pytest
from sqlalchemy import select

from sayso.store.tables import metadata

FORMATS = {
    "bamboohr": (
        'Employee #,"Last name, First name",Status,Hire Date,Termination Date,Reporting to,'
        "Pay rate,Paid per\n"
        '00001,"Roy, Alan J (Al)",Active,2020-03-17,0000-00-00,"Chan, Bo",55.00 USD,Hour\n'
        '00002,"Chan, Bo",Active,2019-01-01,0000-00-00,,,\n',
        {"id": "00001", "name": "Alan J Roy", "nickname": "Al", "manager_id": "00002", "pay_period": "hour"},
    ),
    "rippling": (
        "Employee - ID,Employee,Work email,Start date,Manager - Work email,Annual base remuneration,"
        "Compensation currency\na,Al Roy,AL@example.com,3/17/2020,bo@example.com,90000,CAD\n"
        "b,Bo Chan,bo@example.com,1/2/2019,,,\n",
        {"email": "al@example.com", "manager": "Bo Chan", "currency": "CAD", "pay_period": "year"},
    ),
    "workday": (
        "Employee ID,Full Legal Name,Hire Date,Original Hire Date,Worker's Manager\n"
        "1,Al Roy (On Leave),2020-03-17,2011-05-02,Bo Chan (3)\n2,Bo Chan,2019-01-01,,\n"
        "3,Bo Chan,2018-01-01,,\n",
        {"name": "Al Roy", "nickname": "", "service_date": "2011-05-02", "manager_id": "3"},
    ),
    "google": (
        "First Name [Required],Last Name [Required],Email Address [Required],Status [READ ONLY],"
        "Employee Title\n"
        "Al,Roy,al@example.com,Active,Clerk\n",
        {"id": "", "name": "Al Roy", "email": "al@example.com", "title": "Clerk"},
    ),
    "entra": (
        "userPrincipalName,displayName,mail,userType,jobTitle,accountEnabled\n"
        "al@example.com,Al Roy,al@example.com,Member,Clerk,False\nx#EXT#@example.com,Aa Guest,,Guest,,True\n",
        {"name": "Al Roy", "status": "left"},
    ),
    "feishu": (
        "中文姓名,英文姓名,工号,入职日期,员工状态,月薪（元）\n林小雨,Rain,7,2020年3月1日,待离职,1.5万\n",
        {"nickname": "Rain", "status": "active", "salary": "15000", "currency": "CNY", "pay_period": "month"},
    ),
    "german": (
        "Pers.-Nr.;Name;Vorname;Geburtsdatum;Eintritt;Jahresgehalt (EUR)\n"
        "7;Roy;Al;02.03.1980;01.04.2020;45.250\n",
        {"id": "7", "name": "Al Roy", "hire_date": "2020-04-01", "salary": "45250", "currency": "EUR"},
    ),
    "french": (
        "Matricule;Nom;Prénom;Date d’embauche;Service;Salaire mensuel\n"
        "7;Roy;Al;17/03/2020;Ventes;2 450,50 €\n",
        {"name": "Al Roy", "department": "Ventes", "hire_date": "2020-03-17", "salary": "2450.5"},
    ),
    "payroll": (
        'Name,Job Titles,Salary or Hourly,Annual Salary,Hourly Rate\n"ROY,  AL J",CLERK,Hourly,,$19.50\n',
        {"name": "AL J ROY", "salary": "19.5", "pay_period": "hour"},
    ),
    "only a birth date": (
        "staff_id,first_name,last_name,birth_date,active,last_update\n1,Al,Roy,1980-03-17,1,2020-03-17\n",
        {"hire_date": "", "status": "active"},
    ),
    "a joined table": ("id,FirstName,LastName,Name\n1,Al,Roy,Sales\n", {"name": "Al Roy"}),
    "a name beside a surname": ("id,Name,Surname\n1,Al,Roy\n", {"name": "Al Roy"}),
    "a Chinese name in two columns": ("工号,姓氏,名字\n1,林,小雨\n", {"name": "林小雨"}),
    "letters around a name": (
        'id,name,manager\n1,"Al Roy, CFA",Dr. Bo Chan\n2,Bo Chan,No manager\n',
        {"name": "Al Roy CFA", "manager_id": "2"},
    ),
    "a flag for managers": ("id,name,manager\n1,Cy Diaz,0\n2,Al Roy,1\n3,Bo Chan,0\n", {"manager": ""}),
    "a warehouse's date keys": (
        "id,name,orighiredate_key,terminationdate_key\n1,Al Roy,3/17/1990,3/18/1995\n",
        {"hire_date": "1990-03-17", "end_date": "1995-03-18"},
    ),
    "a title of courtesy": ("ID,Title,FirstName,LastName\n1,Mr.,Al,Roy\n", {"title": ""}),
    "a private address": ("Name,Email (personal)\nAl Roy,al@example.com\n", {"email": ""}),
    "manager ids of another numbering": (
        "EmpID,Name,ManagerName,ManagerID\n1,Al Roy,Cy Diaz,2\n2,Bo Chan,,\n",
        {"manager": "Cy Diaz", "manager_id": ""},
    ),
    "ids that became floats": ("id,name,reportsTo\n1,Al Roy,2.0\n2,Bo Chan,NULL\n", {"manager": "Bo Chan"}),
    "managers who share a name": (
        "id,name,manager\n1,Al Roy,Bo Chan\n2,Bo Chan,\n3,Bo Chan,\n",
        {"manager": "Bo Chan", "manager_id": ""},
    ),
    "history with from and to": (
        "emp_no,name,hire_date,title,from_date,to_date\n1,Al Roy,1990-03-17,Lead,1995-01-01,9999-01-01\n"
        "1,Al Roy,1990-03-17,Clerk,1990-03-17,1995-01-01\n",
        {"title": "Lead", "end_date": "", "status": "active"},
    ),
    "history that has ended": (
        "id,name,HireDate,StartDate,EndDate\n1,Al Roy,1990-03-17,1992-01-01,1995-01-01\n",
        {"hire_date": "1990-03-17", "end_date": "", "status": "active"},
    ),
    "history with a key for each row": (
        "EmployeeKey,Name,EmailAddress,Title,HireDate,StartDate,EndDate,Status\n"
        "4,Al Roy,al@example.com,Clerk,2007-07-05,2007-07-05,2009-12-28,NULL\n"
        "5,Al Roy,al@example.com,Lead,2007-07-05,2009-12-28,NULL,Current\n",
        {"id": "5", "title": "Lead", "end_date": ""},
    ),
    "history without a hire date": (
        "id,name,team,StartDate,EndDate\n1,Al Roy,Sales,2007-07-05,2009-12-27\n1,Al Roy,IT,2009-12-28,\n",
        {"department": "IT", "hire_date": "2007-07-05", "end_date": ""},
    ),
    "a rehire": (
        "id,name,hire date,exit date\n1,Al Roy,2007-07-05,2009-12-27\n1,Al Roy,2015-01-05,\n",
        {"hire_date": "2015-01-05", "service_date": "2007-07-05", "status": "active"},
    ),
    "a repeat with cells blanked": (
        "id,name,title,hire date,exit date\n1,,Clerk,2007-07-05,\n1,Al Roy,,2007-07-05,2009-12-27\n"
        ",Al Roy,Clerk,2007-07-05,\n",
        {"id": "1", "title": "Clerk", "status": "left"},
    ),
}


@pytest.mark.parametrize(("content", "expected"), FORMATS.values(), ids=FORMATS)
def test_a_roster_is_read_without_flags_and_only_once(office, content, expected):
    office.load(content)
    first = office.export("people", "--pay")[0]
    assert {name: first[name] for name in expected} == expected
    assert "0 to add, 0 to change" in office.load(content)
    assert "0 to add, 0 to change" in office.load(office.run("export", "people", "--pay").text)


@pytest.mark.parametrize(
    ("content", "flags", "column", "expected"),
    [
        ("name,hired\nAl Roy,03/04/2020\n", ("--date-order", "dmy"), "hire_date", "2020-04-03"),
        ("name,pay\nAl Roy,23.125\n", ("--decimal", "point"), "salary", "23.125"),
        (
            "id,name,start,end\n1,Al Roy,2007-07-05,2009-12-27\n1,Al Roy,2009-12-28,2012-01-31\n",
            ("--map", "end=end_date"),
            "end_date",
            "2012-01-31",
        ),
    ],
)
def test_what_cannot_be_proved_is_refused_with_the_flag(office, content, flags, column, expected):
    assert " ".join(flags) in office.refusal(content).replace('"', "")
    office.load(content, *flags)
    assert office.people(column) == [(expected,)]


def test_each_column_has_its_own_order(office):
    office.load("name,hired,exit date\nAl Roy,17/03/2020,03/17/2021\nBo Chan,01/02/2020,01/02/2021\n")
    assert office.people("hire_date", "end_date")[1] == ("2020-02-01", "2021-01-02")


def test_a_column_that_mixes_orders_names_a_line_of_each(office):
    text = office.refusal("name,hired\nAl Roy,17/03/2020\nBo Chan,03/17/2020\n")
    assert '"03/17/2020" on line 3' in text
    assert '"17/03/2020" on line 2' in text


def test_rows_that_contradict_each_other_are_bad(office):
    text = office.refusal("id,name,title,team\n1,Al Roy,Clerk,IT\n1,Al Roy,Lead,HR\n2,Bo Chan,Clerk,IT\n")
    assert "lines 2 and 3 are one person, but differ in title, department" in text
    reused = "id,name,hired,exit date\n1,Al Roy,2007-07-05,2009-12-27\n1,Bo Roy,2015-01-05,\n"
    assert "is given to different names" in office.refusal(reused)


def test_what_may_inflate_the_headcount_is_pointed_out(office):
    text = office.load("name,hired,pay,Gone since\nAl Roy,2007-07-05,1,\nAl Roy,2007-07-05,2,2009-12-27\n")
    assert "everyone who is added counts as employed" in text
    assert "taken for different people: Al Roy" in text


def test_unused_columns_are_not_stored_and_pay_is_not_printed(office):
    text = office.load("id,name,National ID,IBAN,Ethnicity,Salary\n1,Al Roy,MARKER,MARKER,MARKER,77123\n")
    with office.db.reading() as tx:
        stored = str([tx.conn.execute(select(table)).all() for table in metadata.sorted_tables])
    assert "Al Roy" in stored
    assert "MARKER" not in stored + text
    assert "77123" not in text + office.run("export", "people").text
