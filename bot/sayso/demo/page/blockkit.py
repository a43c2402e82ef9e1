"""Block Kit as trees of elements."""

from sayso.demo import company
from sayso.demo.page.markup import Node, Reader, emojify, link, node
from sayso.testing.slack import forms
from sayso.testing.slack.blocks import Json, block_id, written

_INPUT_TYPES = {"datepicker": "date", "number_input": "number"}


def draw(reader: Reader, blocks: list[Json]) -> list[Node]:
    return [_block(reader, block, block_id(block, position)) for position, block in enumerate(blocks)]


def _block(reader: Reader, block: Json, id: str) -> Node:
    match block["type"]:
        case "section":
            return _section(reader, block)
        case "header":
            return node("h3.header", _text(reader, block["text"]))
        case "context":
            return node("div.context", *(_text(reader, each) for each in block["elements"]))
        case "actions":
            return node("div.actions", *map(_button, block["elements"]))
        case "markdown":
            return node("div.markdown", *reader.markdown(block["text"]))
        case "rich_text":
            return node("div", *(_rich(reader, line) for line in block["elements"]))
        case "table":
            head, *rows = ([cell["text"] for cell in row] for row in block["rows"])
            body = (node("tr", *(node("td", cell) for cell in row)) for row in rows)
            table = node("table", node("tr", *(node("th", cell) for cell in head)), *body)
            return node("div.table", table, tabindex="0")
        case "input":
            return _input(reader, block, id)
        case _:
            return node("hr")


def _rich(reader: Reader, line: Json) -> Node:
    nodes: list[Node] = []
    for each in line["elements"]:
        if each["type"] == "link":
            nodes.append(link(each["url"], each.get("text", each["url"])))
        else:
            inner = [each["text"]] if each["type"] == "text" else reader.mrkdwn(written(each))
            nodes.append(node(".".join(["span", *each.get("style", {})]), *inner))
    return node("blockquote.text" if line["type"] == "rich_text_quote" else "div.text", *nodes)


def _section(reader: Reader, block: Json) -> Node:
    body = [_text(reader, block["text"])] if "text" in block else []
    if "fields" in block:
        body.append(node("div.fields", *(_text(reader, field) for field in block["fields"])))
    accessory = [_button(block["accessory"])] if "accessory" in block else []
    return node("div.section", node("div", *body), *accessory)


def _text(reader: Reader, text: Json) -> Node:
    if text["type"] == "mrkdwn":
        return node("div.text", *reader.mrkdwn(text["text"]))
    return node("div.text", emojify(text["text"]) if text.get("emoji", True) else text["text"])


def _button(element: Json) -> Node:
    label = element["text"]["text"]
    data = {"data-label": label} | ({"data-value": element["value"]} if "value" in element else {})
    return node(f"button.button.{element.get('style', 'plain')}", emojify(label), type="button", **data)


def _input(reader: Reader, block: Json, id: str) -> Node:
    optional = [node("small", " (optional)")] if block.get("optional") else []
    label = node("span.label", block["label"]["text"], *optional)
    hint = [node("small", block["hint"]["text"])] if "hint" in block else []
    field = node("label", label, _control(reader, block["element"], id))
    return node("div.input", field, node("p.error", role="alert"), *hint, **{"data-block": id})


def _people(reader: Reader) -> dict[str, str]:
    """What a people picker lists, by id. A title stands in for the photo that tells namesakes apart."""
    users = [user for user in reader.slack.users.values() if not user.bot and not user.deleted]
    names = [user.name for user in users]
    titles = {person.slack_id: person.title for person in company.PEOPLE}
    return {
        user.id: f"{user.name} ({titles.get(user.id, user.id)})" if names.count(user.name) > 1 else user.name
        for user in sorted(users, key=lambda user: user.name)
    }


def _control(reader: Reader, element: Json, name: str) -> Node:
    value = forms.initial(element) or ""
    match element["type"]:
        case "file_input":
            return node("input", type="file", name=name)
        case "users_select":
            return _select(name, "Select a person", _people(reader), value)
        case "static_select":
            options = {each["value"]: each["text"]["text"] for each in element["options"]}
            return _select(name, "Select an option", options, element.get("initial_option", {}).get("value"))
        case _ if element.get("multiline"):
            return node("textarea", value, rows="3", name=name)
        case kind:
            return node("input", type=_INPUT_TYPES.get(kind, "text"), value=value, step="any", name=name)


def _select(name: str, empty: str, labels: dict[str, str], chosen: str | None) -> Node:
    options = (
        node("option", label, value=value, **({"selected": ""} if value == chosen else {}))
        for value, label in labels.items()
    )
    return node("select", node("option", empty, value=""), *options, name=name)
