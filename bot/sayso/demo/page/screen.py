"""What one person sees of the workspace."""

from collections import defaultdict
from urllib.parse import urlencode

from rich import filesize

from sayso.demo import company
from sayso.demo.page.blockkit import draw
from sayso.demo.page.markup import Reader, emojify, node
from sayso.testing.slack import Channel, FakeSlack, File, Message, User
from sayso.testing.slack.blocks import Json

HOME = "home"
_TITLES = {person.slack_id: person.title for person in company.PEOPLE}
_ROLES = {
    **dict.fromkeys(company.FINANCE, "finance"),
    **dict.fromkeys(company.IT, "IT"),
    **dict.fromkeys(company.APPROVERS, "approver"),
    **dict.fromkeys(company.HR, "HR"),
    company.GUEST: "guest",
    company.OUTSIDER: "outsider",
    # Two people are called Alex Kim.
    "UALEXK": "Design",
    "UAKIM": "Sales",
}
# The people whom the suggested prompts involve come first.
_LEADS = ("UMAYA", *company.APPROVERS, *company.HR, company.FINANCE[0], *company.IT)


class Screens:
    def __init__(self, slack: FakeSlack) -> None:
        self._slack = slack
        # For each person and channel, the newest timestamp when they last looked.
        self._seen: dict[tuple[str, str], str] = {}

    def can_see(self, user: str, message: Message) -> bool:
        return user in self._slack.channels[message.channel].members and message.only_for in (None, user)

    def show(self, user: str, place: str) -> Json:
        """`place` is a channel's id or "home". One that the person is not in gives their first channel."""
        slack, reader = self._slack, Reader(self._slack, user)
        slack.dm(user)
        channels = [channel for channel in slack.channels.values() if user in channel.members]
        if place not in (HOME, *(channel.id for channel in channels)):
            place = channels[0].id
        if slack.messages:
            self._seen[user, place] = slack.messages[-1].ts
        unread = self._unread()
        home, dialog = slack.homes.get(user), slack.dialogs.get(user)
        return {
            "user": user,
            "place": place,
            "now": f"{reader.time(slack.now()):%a %d %b, %H:%M}",
            "people": [self._person(each, unread[each.id]) for each in self._people()],
            "channels": [self._channel(channel, user, unread[user]) for channel in channels],
            "threads": self._threads(reader, place),
            "home": draw(reader, home["blocks"]) if home and place == HOME else [],
            "dialog": dialog and _dialog(reader, dialog),
        }

    def _people(self) -> list[User]:
        others = [id for id, user in self._slack.users.items() if id not in _LEADS and not user.bot]
        return [self._slack.users[id] for id in (*_LEADS, *others)]

    def _unread(self) -> defaultdict[str, list[Message]]:
        unread = defaultdict(list)
        for message in self._slack.messages:
            for user in self._slack.channels[message.channel].members - {message.user}:
                if message.ts > self._seen.get((user, message.channel), "") and self.can_see(user, message):
                    unread[user].append(message)
        return unread

    def _notifies(self, user: str, message: Message) -> bool:
        return (
            bool(self._slack.channels[message.channel].dm_with or message.only_for) or user in message.pings
        )

    def _person(self, user: User, unread: list[Message]) -> Json:
        notices = [message for message in unread if self._notifies(user.id, message)]
        return {
            "id": user.id,
            "name": user.name,
            "title": _TITLES.get(user.id, "Not an employee"),
            "role": _ROLES.get(user.id),
            "badge": len(notices),
            "newsIn": notices[-1].channel if notices else None,
        }

    def _channel(self, channel: Channel, user: str, unread: list[Message]) -> Json:
        here = [message for message in unread if message.channel == channel.id]
        return {
            "id": channel.id,
            "name": channel.name,
            "kind": "shared" if channel.shared else channel.kind,
            "members": len(channel.members) - 1,
            "unread": bool(here),
            "badge": sum(self._notifies(user, message) for message in here),
        }

    def _threads(self, reader: Reader, place: str) -> list[list[Json]]:
        threads: dict[str, list[Json]] = {}
        for message in self._slack.messages:
            if message.channel == place and self.can_see(reader.user, message):
                threads.setdefault(message.thread_ts or message.ts, []).append(_message(reader, message))
        return list(threads.values())


def _message(reader: Reader, message: Message) -> Json:
    text = [node("div.text", *reader.mrkdwn(message.text))]
    return {
        "ts": message.ts,
        "user": message.user,
        "name": reader.name(message.user),
        "isBot": message.user == reader.slack.bot_user_id,
        "time": f"{reader.time(float(message.ts)):%H:%M}",
        "ephemeral": message.only_for is not None,
        "isCard": is_card(message),
        "body": draw(reader, message.blocks) or text,
        "files": [_file(reader, file) for file in message.files if not file.deleted],
        "reactions": [emojify(f":{name}:") for name in message.reactions],
    }


def is_card(message: Message) -> bool:
    """An answer has no section, and a notice has nothing else."""
    return len(message.blocks) > 1 and any(block["type"] == "section" for block in message.blocks)


def _file(reader: Reader, file: File) -> Json:
    url = "/page/file?" + urlencode({"user": reader.user, "id": file.id})
    return {"name": file.name, "size": filesize.decimal(len(file.content)), "url": url}


def _dialog(reader: Reader, view: Json) -> Json:
    labels: Json = {key: view[key]["text"] for key in ("title", "submit", "close") if key in view}
    return {"id": view["id"], "body": draw(reader, view["blocks"]), **labels}
