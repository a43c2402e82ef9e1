"""Made-up messages in Slack's documented shapes. Each holds the fields to lay over an event or a message."""


def text(words, **more):
    return {"type": "text", "text": words, **more}


def line(*leaves):
    return {"type": "rich_text_section", "elements": list(leaves)}


def rich(*parts):
    return {"type": "rich_text", "elements": list(parts)}


def mrkdwn(words):
    return {"type": "mrkdwn", "text": words}


def cell(words):
    return {"type": "raw_text", "text": words}


APP = {"bot_id": "BALERTS", "app_id": "AALERTS", "bot_profile": {"id": "BALERTS", "name": "Alerts"}}

TYPED = {
    "text": "is *web* up &amp; well?",
    "blocks": [rich(line(text("is "), text("web", style={"bold": True}), text(" up & well?")))],
}

THROUGH_AN_APP = TYPED | APP

FORWARD = {
    "text": "",
    "attachments": [
        {
            "is_share": True,
            "is_msg_unfurl": True,
            "author_id": "UBEN",
            "author_name": "Ben Castro",
            "channel_id": "CGENERAL",
            "ts": "1700000000.000100",
            "from_url": "https://example.com/archives/CGENERAL/p1700000000000100",
            "fallback": "[November 14th] ben: Please scale *web* to 5",
            "text": "Please scale *web* to 5",
            "message_blocks": [
                {
                    "message": {
                        "blocks": [
                            rich(
                                line(text("Please scale "), text("web", style={"bold": True}), text(" to 5"))
                            )
                        ]
                    }
                }
            ],
        }
    ],
}

TABLE_BLOCK = {
    "type": "table",
    "rows": [
        [rich(line(text("Service", style={"bold": True}))), cell("Owner"), cell("Replicas")],
        [cell("web"), None, {"type": "raw_number", "value": 1200, "text": "1,200"}],
        [cell("db"), cell("Ada\nOkafor"), {"type": "raw_number", "value": 0}],
    ],
}

TABLE = {
    "text": "which is largest?",
    "attachments": [{"fallback": "[no preview available]", "blocks": [TABLE_BLOCK]}],
}

ALERT = APP | {
    "text": "",
    "attachments": [
        {
            "fallback": "Disk alert",
            "pretext": "Firing",
            "title": "Disk is full",
            "title_link": "https://example.com/alerts/7",
            "text": "Usage &gt; 95%",
            "fields": [{"title": "Host", "value": "db-2", "short": True}],
            "footer": "Monitor",
            "blocks": [{"type": "section", "text": mrkdwn("See <https://example.com/disk|the runbook>")}],
        }
    ],
}

APP_BLOCKS = APP | {
    "text": "This content can't be displayed.",
    "blocks": [
        {"type": "header", "text": {"type": "plain_text", "text": "Deploy failed"}},
        {"type": "section", "text": mrkdwn("Step 3 timed out"), "fields": [mrkdwn("*Service:* web")]},
        {"type": "divider"},
        {
            "type": "context",
            "elements": [
                {"type": "image", "image_url": "https://example.com/ci.png", "alt_text": "CI"},
                mrkdwn("Started by <@UADA>"),
            ],
        },
        {
            "type": "actions",
            "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Retry"}}],
        },
    ],
}

RICH_TEXT = {
    "text": "",
    "blocks": [
        rich(
            line(
                {"type": "broadcast", "range": "here"},
                text(" ask "),
                {"type": "user", "user_id": "UADA"},
                text(" or "),
                {"type": "usergroup", "usergroup_id": "SOPS"},
                text(" in "),
                {"type": "channel", "channel_id": "CGENERAL"},
                text(" by "),
                {"type": "date", "timestamp": 1700000000, "fallback": "14 Nov"},
                text(" "),
                {"type": "emoji", "name": "wave"},
            ),
            {
                "type": "rich_text_list",
                "style": "ordered",
                "elements": [
                    line(text("Drain")),
                    line({"type": "link", "url": "https://example.com/x", "text": "Restart"}),
                ],
            },
            {"type": "rich_text_quote", "elements": [text("Be quick\nBe safe")]},
            {"type": "rich_text_preformatted", "elements": [text("echo <host>")]},
        )
    ],
}

FILE = {
    "text": "summarise this",
    "subtype": "file_share",
    "files": [
        {
            "id": "FPLAN",
            "name": "plan.pdf",
            "mimetype": "application/pdf",
            "filetype": "pdf",
            "size": 2048,
            "mode": "hosted",
            "is_external": False,
            "url_private_download": "https://example.com/files/plan.pdf",
        }
    ],
}

CONNECT_FILE = {"text": "", "files": [{"id": "FSTUB", "file_access": "check_file_info"}]}
