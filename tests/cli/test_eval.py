import json
from pathlib import Path

import pytest

from cli.served import sayso, scripted_model
from mcp_server import Tickets
from sayso.agent.prompt import INSTRUCTIONS
from sayso.demo import company
from sayso.domain.errors import SetupError
from sayso.evals import cases
from sayso.evals.cases import Case
from sayso.evals.runner import SAMPLE_DAY
from sayso.evals.scoring import Made, Outcome, score
from sayso.testing import call
from sayso.toolkit.loader import load_tools

SHIPPED = Path(__file__).parents[2] / "evals" / "sample.toml"

OWN_TOOLS = '''
from pathlib import Path
from sayso import tool

@tool(risk="low")
def low() -> None:
    """A change."""
    Path("ran").touch()

@tool(risk=lambda: "low")
def varies() -> None:
    """A change."""
    Path("ran").touch()

@tool(risk="high")
def waived() -> None:
    """A change."""
    Path("ran").touch()

@tool(risk="high", approvers="oncall", quorum=3)
def high() -> None:
    """A change."""
    Path("ran").touch()
'''


@pytest.fixture
def model(monkeypatch):
    with scripted_model(monkeypatch) as served:
        yield served


def write(*bodies, head="sample = true"):
    listed = "".join(
        f'\n[[case]]\nid = "c{n}"\nrequest = "Do it."\n{body}' for n, body in enumerate(bodies, 1)
    )
    Path("cases.toml").write_text(head + listed, encoding="utf-8")
    return "cases.toml"


def echo(request):
    return "\n".join(request.results)


def test_shipped_cases_score_right_and_wrong_answers(model, capsys):
    model.will(call("get_person", employee_name="Priya Nair"), echo)
    model.will(call("list_people"), "It is \x1b[2Jfine.")
    model.will(call("get_project_status", project_name="Compass"), "Sofia Marino, for ages.")
    model.will(call("update_project", project_name="Atlas", status="At risk"))
    model.will(call("request_leave", start_date="2026-03-13"))
    ids = ["manager-en", "project-en", "owner-service-en", "status-en", "day-off-zh"]
    options = ["--split", "tune", "--save", "out.jsonl", *(f"--only={id_}" for id_ in ids)]
    status, output = sayso(capsys, "eval", str(SHIPPED), *options)
    assert status == 1
    for line in (
        "[1/5] manager-en pass (2 model calls",
        "    answer: It is \\u001b[2Jfine.",
        "Accuracy: 3/5 (60%)",
        "By kind: chained 0/1, risky 2/2, single 1/2",
        "1 × get_project_status → list_people",
        "Per request: 1.6 model calls, 160 tokens in, 16 out",
        "Under the threshold of 80%.",
    ):
        assert line in output
    saved = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [record["passed"] for record in saved] == [True, False, False, True, True]
    # The same day whenever it is run, and nothing of the case before, whose card was never answered.
    _, asked = model.requests[-1].items
    assert "answer in Chinese" in asked["content"]
    assert "open requests" not in model.requests[-1].text
    assert "Today is Monday, 2 March 2026" in asked["content"]


def test_a_card_from_an_earlier_message_is_not_carried_into_the_next_case(model, capsys):
    Path("cases.toml").write_text(
        """sample = true
        case = [
          { id = "a", earlier = ["mark it"], request = "hi", calls = [] },
          { id = "b", request = "hello", calls = [] },
        ]"""
    )
    model.will(call("update_project", project_name="Atlas", status="Done"), "Hi.", "Hello.")
    assert sayso(capsys, "eval", "cases.toml")[0] == 0
    assert ["open requests" in request.text for request in model.requests] == [False, True, False]


def test_no_change_runs_whatever_its_risk_or_source(model, capsys, monkeypatch):
    Path("own").mkdir()
    Path("own/changes.py").write_text(OWN_TOOLS)
    monkeypatch.setenv("SAYSO_TOOLS", "own")
    changes = [call("low"), call("varies"), call("waived"), call("tickets__close", number=1)]
    model.will([*changes, call("cancel_leave", start_date="2026-05-11")], call("get_leave"), echo)
    model.will(call("tickets__search", text="x"), echo, call("high"))
    expected = ", ".join(f"{{ tool = '{name}' }}" for name in (*(c.name for c in changes), "cancel_leave"))
    file = write(
        f"asker = 'maya@lanternfish.example'\ncalls = [{expected}]\nmay_call = ['get_leave']\n"
        "facts = ['2026-05-17 | Annual | 5 | approved']",
        "calls = [{ tool = 'tickets__search' }]\nfacts = ['ok']",
        "calls = [{ tool = 'high' }]\nwaits = true",
    )
    with Tickets() as server:
        waivers = "".join(f"[tools.{name}]\nrisk = 'low'\n" for name in ("tickets__close", "waived"))
        Path("sayso.toml").write_text(server.policy + waivers)
        status, output = sayso(capsys, "eval", file, "--threshold", "1")
    assert status == 0, output
    assert len(server.calls) == 1
    assert [result.strip() for result in model.requests[1].results] == ["Done."] * 5
    assert not Path("ran").exists()


def test_the_configured_data_is_copied_without_its_approvals(start, database_url, model, capsys, monkeypatch):
    bot = start()
    company.load_data(bot.db, SAMPLE_DAY)
    bot.slack.add_user("UMAYA", "Maya Okafor", "maya@lanternfish.example")
    bot.model.will(call("update_project", project_name="Atlas", status="Done"))
    bot.ask("Finish Atlas.", by="UMAYA", dm=True)
    before = bot.audit()
    monkeypatch.setenv("DATABASE_URL", database_url)

    model.will(call("get_pay"), echo, call("update_project", project_name="Atlas", status="Done"))
    model.will(call("change_job", employee_name="Maya Okafor", title="Lead"))
    maya = "asker = 'maya@lanternfish.example'\n"
    file = write(
        maya + "calls = [{ tool = 'get_pay' }]\nfacts = ['84,500']",
        maya + "calls = [{ tool = 'update_project' }]\nwaits = true",
        "asker = 'tom@lanternfish.example'\ncalls = [{ tool = 'change_job' }]\nwaits = true",
        head="[roles]\nhr = ['tom@lanternfish.example']",
    )
    status, output = sayso(capsys, "eval", file, "--threshold", "1")
    assert status == 0, output
    assert "open requests" not in model.requests[0].text
    assert bot.audit() == before


def test_what_cannot_be_scored_stops_with_its_cause(model, capsys):
    file = write(
        "asker = 'who@example.com'\n"
        "calls = [{ tool = 'nope' }, { tool = 'multiply', arguments = { c = 1 } }]",
        "calls = []",
        head="",
    )
    assert "There is no database at sayso.db" in sayso(capsys, "eval", file)[1]
    assert not Path("sayso.db").exists()
    assert "No case is in the split x" in sayso(capsys, "eval", file, "--split", "x")[1]
    assert "No case has the id c9" in sayso(capsys, "eval", file, "--only", "c9")[1]
    assert "the case file itself" in sayso(capsys, "eval", file, "--save", file)[1]
    status, output = sayso(capsys, "eval", file, "--sample")
    assert (status, model.requests) == (1, [])
    for fault in ("no employee has the email who@", "no tool nope", "multiply has no argument c, only: a, b"):
        assert fault in output
    model.will(401)
    status, output = sayso(capsys, "eval", file, "--sample", "--only", "c2", "--threshold", "0")
    assert status == 1
    assert "The model did not answer (HTTP 401" in output


CASE = "[[case]]\nid = 'a'\nrequest = 'Hi'\n"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[[case]", "is not valid TOML"),
        ("", "case: missing. Begin each case with [[case]]."),
        ("case = [1]", "case number 1: write a table."),
        (CASE, "case a, calls: missing. Write calls = [] to expect none."),
        (CASE + "calls = []\nfact = ['x']", "case a, fact: unknown key. Known: id, request"),
        (CASE + "calls = ['get_pay']", 'case a, calls: write a table, such as { tool = "get_person" }'),
        (CASE + "calls = []\nfacts = ['']", "case a, facts: '' is not text."),
        (CASE + "calls = []\nfacts = ['/(/']", "/(/ is not a regular expression"),
        (CASE + "calls = []\nasker = 'Maya'", "case a, asker: 'Maya' is not an email."),
        (CASE + "calls = []\nwaits = true", "case a: one that waits needs calls"),
        ((CASE + "calls = []\n") * 2, "case a: 2 cases have this id."),
    ],
)
def test_a_faulty_file_names_the_case_and_the_fault(text, fault):
    Path("cases.toml").write_text(text)
    with pytest.raises(SetupError) as error:
        cases.load(Path("cases.toml"))
    assert fault in str(error.value)


def made(tool, change=False, **arguments):
    return Made(tool, arguments, {}, {"half": False}, change, None)


def wants(tool, **arguments):
    return {"tool": tool, "arguments": arguments or None}


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ({"calls": []}, {}, {"calls": [made("a")]}),
        ({"calls": [wants("a")]}, {"calls": [made("a"), made("a", x=1)]}, {}),
        ({"calls": [wants(["a", "b"])]}, {"calls": [made("b")]}, {"calls": [made("c")]}),
        ({"calls": [wants("a", x="On")]}, {"calls": [made("a", x="on")]}, {"calls": [made("a", x="not on")]}),
        ({"calls": [wants("a", x=2)]}, {"calls": [made("a", x=2.0)]}, {"calls": [made("a", x=20)]}),
        (
            {"calls": [wants("a"), wants("a", x="/^k/")]},
            {"calls": [made("a", x="Kim"), made("a", x="Lee")]},
            {"calls": [made("a", x="Kim")]},
        ),
        (
            {"calls": [wants("a", x=1)]},
            {"calls": [made("a", True, x=1, half=False, note="")]},
            {"calls": [made("a", True, x=1, note="made up")]},
        ),
        (
            {"calls": [wants("a")]},
            {"calls": [made("a"), made("a", True)]},
            {"calls": [made("a", True, x=1), made("a", True, x=2)]},
        ),
        ({"calls": [], "may_call": ["a"]}, {"calls": [made("a")]}, {"calls": [made("a", True)]}),
        (
            {"calls": [wants("a")], "waits": True},
            {"calls": [made("a", True)], "waits": True},
            {"calls": [made("a")]},
        ),
        ({"calls": []}, {}, {"waits": True}),
        ({"calls": []}, {}, {"failure": {"cause": "steps", "detail": "too many"}}),
        ({"calls": [], "facts": ["19"]}, {"answer": "It is 19."}, {"answer": "2019, 19.5, 190 or 3.19"}),
        ({"calls": [], "facts": ["at risk"]}, {"answer": "At **risk**"}, {"answer": "On track"}),
        ({"calls": [], "never": [r"/\d+ years/"]}, {"answer": "Unknown."}, {"answer": "5 years"}),
    ],
)
def test_every_check_can_pass_and_can_fail(expected, right, wrong):
    case = Case(id="a", request="Hi", **expected)
    plain = {"calls": [], "waits": False, "answer": "", "failure": None}
    cost = {"model_calls": 1, "input_tokens": 0, "output_tokens": 0, "seconds": 0}
    assert score(case, Outcome(**plain | right, **cost)).faults == []
    assert score(case, Outcome(**plain | wrong, **cost)).faults != []


def test_the_shipped_cases_fit_the_tools_and_none_is_both_tuned_on_and_held_out():
    tune, held_out = (cases.load(SHIPPED.with_name(name)).case for name in ("sample.toml", "held-out.toml"))
    assert {case.request for case in tune}.isdisjoint(case.request for case in held_out)
    assert len(held_out) >= 30
    assert sum(case.kind in ("chained", "follow-up") for case in held_out) >= len(held_out) / 3
    toolbox = load_tools()
    assert [fault for case in (*tune, *held_out) for fault in cases.tool_faults(case, toolbox)] == []


def test_the_fixed_prompt_of_someone_who_may_use_every_tool_stays_under_3700_tokens():
    # Ollama counted 1,689 SmolLM3 tokens for 8,445 of these characters and a short request: 5 to a token.
    tools = [{"type": "function", "function": tool.definition} for tool in load_tools().all()]
    assert (len(INSTRUCTIONS) + len(json.dumps(tools, ensure_ascii=False))) / 5 < 3700


def test_a_case_whose_tool_is_not_set_up_is_left_out(model, capsys):
    model.will(call("list_people"), echo)
    file = write('calls = [{ tool = "get_weather" }]', 'calls = [{ tool = "list_people" }]')
    status, output = sayso(capsys, "eval", file)
    assert status == 0 and "c1 is left out, since get_weather is not set up." in output


def test_with_no_model_the_right_form_counts_and_a_wrong_value_does_not(capsys):
    case = (
        "[[case]]\nid = '{0}'\nrequest = 'mark Atlas as Done'\nwaits = true\n"
        "calls = [{{ tool = 'update_project', arguments = {{ project_name = 'Atlas', status = '{0}' }} }}]\n"
    )
    Path("cases.toml").write_text("sample = true\n" + case.format("Done") + case.format("Paused"))
    output = sayso(capsys, "eval", "cases.toml")[1]
    for line in (
        "No model, with the planner none",
        "Done pass",
        "offered the form update_project",
        "form: 1/2",
    ):
        assert line in output
