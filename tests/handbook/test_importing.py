"""`sayso import handbook`, and what a search then finds."""

import io
import stat
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from command_line import sayso
from sayso.packs.handbook.search import Index
from sayso.store import audit
from sayso.store.db import Database

LEAVE = "# Leave\n\n## Carry-over\n\nFive days carry over.\n"
NOTION_ID = "0123456789abcdef" * 2


@pytest.fixture
def db(sqlite_url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", sqlite_url)
    with closing(Database(sqlite_url)) as db:
        yield db


def run(name, content, *flags, status=0):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return sayso("import", "handbook", name, "--yes", *flags, status=status)


def find(db, query):
    return Index(db).search(query, country=None, roles=frozenset({"hr"}))


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def docx(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": document})


def pdf(*texts, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def named(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, data = PdfWriter(), io.BytesIO()
    for text in texts:
        page, content = writer.add_blank_page(200, 200), DecodedStreamObject()
        font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = named(Font=named(F=font))
        content.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(data)
    return data.getvalue()


def test_a_folder_is_previewed_and_imported(db):
    Path("book/.git").mkdir(parents=True)
    files = {"time off.md": LEAVE, "pay.txt": "Payday is the 25th.", "stub.md": "# Soon", "logo.png": ""}
    for name, text in (files | {".git/notes.md": "payday"}).items():
        Path("book", name).write_text(text)
    command = ("import", "handbook", "book", "--url", "https://wiki.example.com/hb/")

    preview = sayso(*command, "--dry-run")
    assert "Pages: 2. Passages: 2." in preview
    assert "needs OCR first (1):\n  stub.md" in preview
    assert "not pages (1):\n  logo.png" in preview
    assert "Pass --yes" in sayso(*command, status=1)
    assert find(db, "payday") == []

    assert "Imported the handbook for everyone." in sayso(*command, "--yes")
    (found,) = find(db, "carry over")
    assert (found.page, found.heading, found.text) == ("Leave", "Carry-over", "Five days carry over.")
    assert found.link == "https://wiki.example.com/hb/time%20off.md"


def test_a_book_replaces_or_is_removed_for_its_own_audience_only(db):
    Path("sayso.toml").write_text('[roles]\nhr = ["U0123USER"]')
    run("a.md", "Payday is Monday.")
    run("a.md", "Payday is Tuesday.", "--country", "Germany", "--role", "hr")
    said = run("a.md", "Payday is Friday.")
    assert "It replaces the book for everyone.\nThe book for the role hr in DE stays." in said
    assert {each.text for each in find(db, "payday")} == {"Payday is Friday.", "Payday is Tuesday."}

    sayso("import", "handbook", "--remove", "--yes")
    assert [each.text for each in find(db, "payday")] == ["Payday is Tuesday."]
    assert "books for: the role hr in DE" in sayso("import", "handbook", "--remove", "--yes", status=1)
    with db.reading() as tx:
        assert [row["event"] for row in audit.read(tx.conn)] == ["imported"] * 3 + ["removed"]


@pytest.mark.parametrize(
    ("flag", "value", "said"),
    [
        ("--role", "chefs", "no role 'chefs'"),
        ("--country", "Narnia", "'Narnia' is not a country"),
        ("--country", "DE-XX", "no region XX"),
        ("--url", "javascript:alert(1)", "http or https"),
        ("--url", "https://example.com/a|b", "http or https"),
    ],
)
def test_a_bad_option_is_named(db, flag, value, said):
    assert said in run("a.md", LEAVE, flag, value, status=1)


def test_flags_of_the_other_kind_are_refused(db):
    assert "does not apply" in run("a.md", LEAVE, "--sheet", "One", status=2)
    assert "does not apply" in sayso("import", "people", "a.csv", "--country", "DE", status=2)
    assert "Missing argument" in sayso("import", "people", status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_markdown_keeps_what_a_reader_sees(db, encoding):
    text = (
        "---\ntitle: 'Pay'\nupdated: 2025-03-01\n---\n<!-- draft -->\n##Salary\n"
        "{% note %}Paid on the ~~20th~~ 25th.{% end %} Ask [us](mailto:pay@example.com).\n\n3. Sign\n4. Send"
    )
    run("a.md", text.replace("\n", "\r\n").encode(encoding))
    (found,) = find(db, "salary")
    assert (found.page, found.heading, found.date) == ("Pay", "Salary", "2025-03-01")
    assert found.text == "Paid on the 25th. Ask us (pay@example.com).\n3. Sign\n4. Send"


@pytest.mark.parametrize(
    ("head", "encoding", "text"),
    [
        ('<!-- <meta charset=gbk> --><meta charset="windows-1251">', "cp1251", "Отпуск 28 дней"),
        ("<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=ISO-8859-1'>", "cp1252", "“28 €”"),
        ('<?xml version="1.0" encoding="ISO-8859-2"?>', "iso8859-2", "28 dni, Łódź"),
        ("<meta charset=iso-2022-jp>", "iso2022_jp", "休暇 28 日"),
        ("<meta charset=gb2312>", "utf-8", "年假 28 天"),
    ],
)
def test_html_is_read_in_the_encoding_that_it_declares(db, head, encoding, text):
    assert "guess" not in run("a.html", f"{head}<p>{text}".encode(encoding))
    assert find(db, "28")[0].text == text


def test_text_and_names_in_a_code_page_are_shown_as_a_guess_or_need_it_named(db):
    book = zipped({"CongX.txt": "Le congé dure 25 jours.".encode("cp1252")}).replace(b"CongX", b"Cong\xe9")
    assert "The name of a file in a.zip" in run("a.zip", book, status=1)
    assert 'as CP1252: "é dure 25 jours."' in sayso("import", "handbook", "a.zip", "--dry-run")
    run("a.zip", book, "--encoding", "cp1252")
    assert [(each.page, each.text) for each in find(db, "25")] == [("Congé", "Le congé dure 25 jours.")]


def test_what_a_site_does_not_publish_is_left_out_and_its_variables_stay(db):
    pages = {
        "a.md": "Staff get {{ site.days }} days.{% comment %} Cut the days to 18. {% endcomment %}",
        "b.md": "---\ndraft: true\n---\nStaff get 18 days.",
        "c.md": "---\ntitle: Next year\npublished: false\n---\nStaff get 18 days.",
    }
    assert "Left out, as drafts (2):\n  b.md\n  c.md" in run("book.zip", zipped(pages))
    assert [each.text for each in find(db, "days")] == ["Staff get {{ site.days }} days."]


def test_an_accent_that_is_stored_apart_joins_its_letter(db):
    run("a.txt", "Lunch is in the cafe\u0301.")
    assert find(db, "lunch")[0].text == "Lunch is in the caf\u00e9."


def test_a_long_table_repeats_its_lead_in_and_header(db):
    rows = "".join(f"| Town {number} | {number} euros a night |\n" for number in range(120))
    run("a.md", f"# Travel\n\nHotels may cost:\n\n| Town | Limit |\n|---|---|\n{rows}")
    found = find(db, "hotel")
    assert sum(each.text.count("euros a night") for each in found) == 120
    assert all(each.text.startswith("Hotels may cost:\nTown | Limit\n") for each in found)
    assert max(len(each.text) for each in found) <= 1500


def test_html_loses_its_menus_and_keeps_its_columns(db):
    run(
        "a.html",
        "<html><head><title>Leave</title><body><nav>Days</nav><script>days()</script><p hidden>Secret"
        "<p>Days:<table><tr><td rowspan=2>Berlin<td>Staff<td>30<tr><td>Intern<td>20</table>"
        + "<p>" * 200
        + "<footer>Legal</footer>",
    )
    (found,) = find(db, "days")
    assert (found.page, found.text) == ("Leave", "Days:\nBerlin | Staff | 30\nBerlin | Intern | 20")


def test_a_page_that_embeds_another_is_named(db):
    said = run("a.md", '<iframe src="https://example.com"></iframe>\n\nRead the policy above.')
    assert "whose text is not imported (1):\n  a.md" in said


def test_notions_export(db):
    pages = {f"{country} {NOTION_ID}/Leave {NOTION_ID}.md": LEAVE for country in ("Canada", "Spain")}
    run("export.zip", zipped({"Export-Part-1.zip": zipped(pages)}), "--url", "https://acme.example.com")
    found = find(db, "Spain carry over")
    assert [each.page for each in found] == ["Spain > Leave", "Canada > Leave"]
    assert found[0].link == f"https://acme.example.com/{NOTION_ID}"


def test_confluences_export(db):
    page = (
        "<head><title>People : Leave</title></head><ol id=breadcrumbs><li>People<li>Benefits</ol>"
        "<div id=main-content><h2>Carry-over</h2><p>Five days.</p></div><div id=footer>Generated</div>"
    )
    files = {
        "HR/Leave_42.html": page,
        "HR/index.html": "Available Pages: Leave",
        "HR/attachments/42/7.pdf": "",
    }
    run("space.zip", zipped(files), "--url", "https://wiki.example.com/view?pageId={id}")
    (found,) = find(db, "leave")
    assert (found.page, found.heading, found.text) == ("Benefits > Leave", "Carry-over", "Five days.")
    assert found.link == "https://wiki.example.com/view?pageId=42"


def test_docx(db):
    heading = '<w:p><w:pPr><w:pStyle w:val="Heading2"/></w:pPr><w:r><w:t>Payday</w:t></w:r></w:p>'
    run("Pay.docx", docx(heading + "<w:p><w:r><w:t>The 25th.</w:t></w:r></w:p>"))
    (found,) = find(db, "payday")
    assert (found.page, found.heading, found.text) == ("Pay", "Payday", "The 25th.")


def test_a_pdf_is_cited_by_page_and_its_scans_are_named(db):
    said = run("Staff.pdf", pdf("Welcome.", "", "Payday is the 25th."), "--url", "https://example.com/s.pdf")
    assert "Staff.pdf, page 2" in said
    (found,) = find(db, "payday")
    assert (found.page, found.heading, found.link) == ("Staff", "p. 3", "https://example.com/s.pdf#page=3")


def test_a_missing_reader_names_the_extra(db, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    assert ".[handbook]" in run("a.pdf", "%PDF", status=1)


def link_in_a_zip():
    entry = zipfile.ZipInfo("link.md")
    entry.external_attr = stat.S_IFLNK << 16
    return zipped({entry: "other.md"})


REFUSED = {
    "cut.zip": (lambda: zipped({"a.md": LEAVE})[:40], "cut.zip is damaged"),
    "mixed.zip": (lambda: zipped({"a.md": LEAVE, "b.pdf": "%PDF-1.7"}), "b.pdf is damaged"),
    "nested.zip": (lambda: zipped({"b.zip": zipped({"c.zip": zipped({})})}), "more than 2 zips deep"),
    "link.zip": (link_in_a_zip, "link.md is a symbolic link"),
    "long.zip": (lambda: zipped({"a.md": "a" * 5_000_001}), "a.md is over 5 MB"),
    "text.docx": (lambda: "Hello", "is damaged"),
    "scan.pdf": (lambda: pdf(""), "OCR"),
    "locked.pdf": (lambda: pdf("Hello", password="secret"), "without a password"),
    "deep.html": (lambda: "<div>" * 5000, "more than 100 deep"),
    "deep.md": (lambda: ">" * 500 + " Hello", "more than 100 deep"),
    "brackets.md": (lambda: "[" * 5000, "more than 100 deep"),
    "open.html": (lambda: "<p>One<!-- two", "never ends"),
    "binary.txt": (lambda: b"PNG header\0\0\0\r", "is not text"),
    "guessed.txt": (lambda: "Le congé".encode("cp1252"), "guessed.txt, line 1: this is not UTF-8"),
    "wrong.html": (lambda: b"<meta charset=shift_jis>\n\x81 ", "line 2: this is not CP932"),
    "word.doc": (lambda: "MIME-Version: 1.0", "export the space as HTML"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_says_why_and_the_old_book_stays(db, name):
    make, said = REFUSED[name]
    run("old.md", "Payday is the 25th.")
    assert said in run(name, make(), status=1)
    assert [each.page for each in find(db, "payday carry")] == ["old"]


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ("files.MAX_MEGABYTES", "over 0 MB"),
        ("files.MAX_FILES", "over 0 files"),
        ("importing.MAX_PAGES", "over 0 pages"),
        ("importing.MAX_PASSAGES", "over 0 passages"),
        ("html_pages.MAX_CHARACTERS", "tables of over 0"),
        ("importing.MAX_CHARACTERS", "over 0 characters"),
    ],
)
def test_the_limits_of_a_whole_book(db, monkeypatch, limit, said):
    monkeypatch.setattr(f"sayso.packs.handbook.{limit}", 0)
    assert said in run("book.zip", zipped({"a.html": "<table><tr><td>Five days"}), status=1)


def test_a_zip_that_is_too_large_is_refused_before_any_page_is_read(db, monkeypatch):
    monkeypatch.setattr("sayso.packs.handbook.files.MAX_MEGABYTES", 1)
    pages = zipped({"a.pdf": "damaged", "b.md": " " * 600_000, "c.md": " " * 600_000})
    assert "With c.md, the files come to over 1 MB" in run("book.zip", zipped({"1.zip": pages}), status=1)


@pytest.mark.parametrize("name", ["a.docx", "a.pdf"])
def test_a_document_that_runs_out_of_time_is_refused(db, monkeypatch, name):
    monkeypatch.setattr("sayso.isolation.SECONDS", 0)
    assert f"{name} takes more than 0 seconds" in run(name, "any", status=1)


def test_a_link_in_a_folder_and_a_wrong_path_are_refused(db):
    assert "Cannot read book" in sayso("import", "handbook", "book", status=1)
    Path("book").mkdir()
    Path("book/loop").symlink_to(".")
    assert "loop is a symbolic link" in sayso("import", "handbook", "book", status=1)


def test_search_does_not_load_the_readers():
    code = "import sys, sayso.packs.handbook.search; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pypdf", "mammoth", "sayso.packs.handbook.importing"} & set(loaded)


WIDE = (
    "<table><tr><th rowspan=2>Place<th colspan=2>Hotel<tr><th>Staff<th>Leads" + "<tr><td>Town<td>1<td>2" * 150
)
KEPT = [
    ("a.md", "- Remote\n  - Desk\n- Laptop", "desk", "- Remote\n  - Desk\n- Laptop"),
    ("a.md", "Use [this form](https://example.com/f).", "form", "this form (https://example.com/f)."),
    ("a.md", "Der Urlaubsanspruch beträgt 30 Tage.", "Urlaub", "30 Tage"),
    ("a.md", "社員はテレワークを利用できます。", "テレワーク", "利用"),
    ("a.html", '<table><tr><td>Dental<td><img alt="(tick)"><td><img alt="(error)">', "dental", "| yes | no"),
    ("a.html", '<p>Get <b style="text-decoration: line-through">20</b> 25 days', "days", "Get 25 days"),
    ("a.html", WIDE + "<tr><td>Northport<td>170<td>260", "Northport", "Hotel\nPlace | Staff | Leads\n"),
]


@pytest.mark.parametrize(("name", "content", "query", "text"), KEPT, ids=[each[2] for each in KEPT])
def test_a_passage_says_what_its_page_shows(db, name, content, query, text):
    run(name, content)
    assert text in find(db, query)[0].text


@pytest.mark.parametrize("text", ["Der Urlaubsanspruch beträgt 30 Tage.", "社員はテレワークを利用できます。"])
def test_a_third_language_is_not_taken_for_another(db, text):
    assert "Searched as" not in run("a.md", text)


def test_a_page_has_its_own_date(db):
    run("a.html", "<div class=page-metadata>Last modified on 23.02.2019</div><main>A car costs 28 cents.")
    assert find(db, "car")[0].date == "2019-02-23"


def test_a_sentence_runs_over_a_page_break(db):
    run("a.pdf", pdf("For a funeral you may take", "seven days. Laptops are lent."))
    assert find(db, "funeral")[0].text == "For a funeral you may take seven days."


def test_docx_keeps_its_numbers_and_hides_what_word_hides(db):
    def clause(depth, text):
        numbered = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
        return f"<w:p><w:pPr>{numbered}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"

    runs = {"<w:dstrike/>": "Old", "<w:vanish/>": "Draft", '<w:vanish w:val="0"/>': "Notice"}
    aside = "".join(f"<w:r><w:rPr>{mark}</w:rPr><w:t>{text}</w:t></w:r>" for mark, text in runs.items())
    data = io.BytesIO(docx(f"{clause(0, 'Staff')}<w:p>{aside}</w:p>{clause(0, 'Leads')}{clause(1, 'New')}"))
    with zipfile.ZipFile(data, "a") as archive:
        archive.writestr(
            "word/numbering.xml",
            '<w:numbering xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
            '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:lvlText w:val="%1."/></w:lvl>'
            '<w:lvl w:ilvl="1"><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%2)"/></w:lvl>'
            '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>',
        )
    run("a.docx", data.getvalue())
    assert find(db, "notice")[0].text == "1. Staff\nNotice\n2. Leads\n  (a) New"
