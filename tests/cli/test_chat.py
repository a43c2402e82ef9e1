import io
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cli.served import sayso, scripted_model
from sayso.testing import call

OWN_TOOLS = '''
from pathlib import Path
from sayso import tool

@tool(risk="high", allow="deployers", approvers="oncall", quorum=2, examples=["restart {service}"])
def restart(service: str) -> str:
    """Restart a service."""
    with Path("restarted").open("a") as file:
        file.write(service + "\\n")
    if service == "flaky":
        raise RuntimeError
    return f"Restarted {service}."
'''


@pytest.fixture
def chat(monkeypatch, capsys):
    Path("own").mkdir()
    Path("own/ops.py").write_text(OWN_TOOLS)
    monkeypatch.setenv("SAYSO_TOOLS", "own")

    def run(*lines):
        typed = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
        status, output = sayso(capsys, "chat")
        assert status == 0, output
        return output

    return run


def in_order(output, *parts):
    for part in parts:
        assert part in output
        output = output.partition(part)[2]


def test_without_a_model_a_change_is_sent_by_form_and_the_live_database_is_left_alone(chat, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///live.db")
    output = chat("mark Atlas as At risk", "/1", *[""] * 5, "y", "who owns Atlas")
    in_order(
        output,
        "No model is set",
        "Planner answers",
        "Project name [Atlas]:",
        "Form asks for a call",
        'update_project {"project_name": "Atlas", "status": "At risk"}',
        "│ Atlas status: On track → At risk",
        "As Daniel Reyes: approve?",
        "Daniel Reyes approves",
        "get_project_status returns",
        "Sayso, to Maya Okafor:\n    Atlas\n    At risk\n    Owner: Maya Okafor · Due: ",
    )
    assert "Model" not in output
    assert [path.name for path in Path().iterdir()] == ["own"]


def test_a_tool_with_roles_of_its_own_runs_only_on_a_full_quorum_of_yeses(chat):
    output = chat(
        *("restart api", "/1", "", "y", "y"),
        *("/sayso restart", "db", "y", "n not at noon"),
        *("/sayso restart", "flaky", "y", "y", "n"),
        *("/sayso restart", "web", "yes please", "/cards", "y"),
    )
    in_order(
        output,
        "The role oncall is played by Maya Okafor",
        "Restarted api.",
        "Rejected: Restart",
        "did it happen?",
        "Left waiting",
        "│ Service: web",
        "Nothing was decided.",
    )
    assert Path("restarted").read_text().split() == ["api", "flaky"]


def test_as_switches_person_and_each_has_a_conversation_of_their_own(chat, monkeypatch):
    with scripted_model(monkeypatch) as model:
        model.will("Noted.", "Yes.", "Hello.", "Afresh.")
        output = chat(
            *("remember <kiwi> & fig", "still?", "/as alex", "/as nobody", "/as 李娜", "hi", "/as maya"),
            *("/new", "start again", "/as", "/frob", "/quit", "never read"),
        )
    first, second, as_hr, afresh = model.requests
    assert first.question == "remember <kiwi> & fig"
    assert ["kiwi" in request.text for request in (second, as_hr, afresh)] == [True, False, False]
    assert "change_salary" in as_hr.tools
    assert "change_salary" not in first.tools
    in_order(
        output,
        "Model: scripted",
        "Several people are called alex. Choose from: alexk, akim.",
        "Nobody here is called nobody",
        "Sayso, to 李娜:\n    Hello.",
        "Hannah Berg, Head of People [hr]",
        "There is no command /frob",
    )


def test_text_is_never_markup_or_an_escape(chat, monkeypatch):
    nasty = "[red]x[/blue] \x1b[2J\x9b\r\u202e\nStatus: fine"
    with scripted_model(monkeypatch) as model:
        model.will(call("restart", service=nasty), nasty)
        output = chat("go \x1b[1m \udcff", "n")
    assert not set(output) & set("\x1b\x9b\r\u202e")
    assert "│ Service\n│     [red]x[/blue] \\x1b[2J\\x9b\\r\\u202e\n│     Status: fine" in output
    assert "Sayso, to Maya Okafor:\n    [red]x[/blue] \\u001b[2J" in output


def test_output_in_a_code_page_escapes_what_it_cannot_hold(chat, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
        chat("/sayso restart", "café", "n")
    assert "\\u2502 Service: café" in out.buffer.getvalue().decode("cp1252")


def test_a_faulty_start_is_one_plain_message(capsys):
    assert sayso(capsys, "chat", "--as", "alex") == (
        1,
        "Several people are called alex. Choose from: alexk, akim.\n",
    )
    Path("sayso.toml").write_text("[tools.nothing]\nquorum = 2\n")
    status, output = sayso(capsys, "chat")
    assert (status, output.splitlines()[0]) == (1, "Mend sayso.toml:")


def test_a_card_in_another_language_can_be_answered(chat):
    Path("sayso.toml").write_text('[roles]\napprovers = ["fang@lanternfish.example"]')
    assert "(was On track)" in chat("mark Atlas as Done", "/1", *[""] * 5, "y")


def test_a_question_for_hr_is_replied_to_and_a_batch_is_decided_item_by_item(chat, monkeypatch):
    Path("sayso.toml").write_text("[tools.update_project]\nbatch = true")
    with scripted_model(monkeypatch) as model:
        model.will([call("update_project", project_name=name, status="Done") for name in ("Atlas", "Beacon")])
        model.will("That is all.")
        output = chat(
            "/sayso ask_hr", "a letter?", "", "y", "By Friday.", "mark Atlas and Beacon done", "y", "n"
        )
    in_order(
        output, "has replied to your question", "By Friday.", "Atlas status: Done", "Rejected: Update project"
    )


def test_a_form_asks_again_for_a_bad_value_and_keeps_what_was_typed(chat):
    output = chat(
        *("/sayso", "/1", "/cancel"),
        *("/sayso update_project", "Nowhere", "", "alex", "akim", "soon", "2040-02-02", ""),
        *("Atlas", "", "", "-", "", ""),
    )
    in_order(
        output,
        "/1  Ask HR · Send a question",
        "Question: /cancel\nNothing was sent.",
        "Several people are called alex",
        "Type a date as YYYY-MM-DD.",
        "Project name [Nowhere]: Atlas",
        "[2040-02-02]: -",
        'update_project {"project_name": "Atlas", "owner": "<@UAKIM>"}',
        "Maya Okafor → Alex Kim",
    )


def test_a_table_is_aligned_and_a_button_is_pressed_by_its_number(chat):
    output = chat("who is in Engineering", "who is Alex Kim?", "/3", "/2", "/as daniel", "/1")
    in_order(
        output,
        "\n    Maya Okafor   Software Engineer",
        "\n    张伟          Staff Engineer",
        "/2  Alex Kim (Product Designer, Design)",
        "Maya Okafor has no button /3.",
        "\n    Alex Kim\n    Product Designer, Design",
        "Daniel Reyes has no button /1.",
    )


def test_an_expense_goes_through_a_question_its_steps_and_its_task(chat):
    Path("taxi.pdf").write_bytes(b"%PDF")
    output = chat(
        *("/sayso request_expense", "800", "Trade fair", "travel", "taxi.pdf"),
        *("f", "?", "Which fair?", "Hanover", "", "y", "y", "y", "Paid", ""),
        *("/sayso request_equipment", "laptop", "Mine is slow", "", "y", "n None in stock"),
    )
    in_order(
        output,
        *("As Daniel Reyes: approve?", "Daniel Reyes opens a file", "File: taxi.pdf"),
        *("Which fair?", "As Maya Okafor:", "Maya Okafor writes on the request", "Step 1 is passed"),
        *("As 陈静: approve?", "to be carried out by: finance", "As 陈静: done?"),
        *("has marked “Expense” as done. Paid", "“Equipment” cannot be done: None in stock"),
    )


def test_a_hires_tasks_are_asked_about(chat):
    hire = ("Ivy Stone", "ivy@lanternfish.example", str(datetime.now(UTC).date()), *[""] * 6)
    output = chat("/as hannah", "/sayso add_hire", *hire, "y", "y", "", "")
    in_order(output, "│ Employee: Ivy Stone", "done? [y / n and a reason / Enter", "Mark done")
