"""Finding what reads as a person's name, whether or not anyone has it."""

import re
import unicodedata
from itertools import pairwise

from sayso.agent.claims import MONTHS

# Words that are capitalised in headings, labels and at the start of a sentence, and that name nobody.
_ORDINARY = frozenset(
    """
    a about above absence account action after afternoon ago all also am an and annual another any anyone
    anything approval approved are as ask assistant at available away back balance based be because before
    below best both but by can card cheers city colleague company congratulations contact could count
    country current data date day days dear detail details did direct do does done due during each email
    employee employees end error even evening every everyone failed feel final first for from full glad good
    got great had half happy has have he head hello help her here hey hi him his holiday holidays home how
    however hr i id if in info is it its job join joined just keep kind last lead leave left less let list
    location mail manager many me member members message month more morning most my name need new next no
    nobody none not note nothing now number of off office ok okay on once one only open or other our out
    over owner paid pay people per person please profile project projects public reason record records
    regards report reports request requests result risk role salary sayso service she should sick since
    slack so some someone sorry staff start state status step still subject summary sure team tenure than
    thank thanks that the their them then there these they this those time title to today tomorrow total
    track two type under unknown until up update us user vacation was we weather week weekend welcome well
    were what when where whether which while who whose why will with work would year years yes yesterday yet
    you your monday tuesday wednesday thursday friday saturday sunday celsius fahrenheit english chinese
    united human resources vice president chief officer executive senior calendar google merry christmas
    """.split()  # noqa: SIM905
    + MONTHS
)
_ORDINARY_ENDING = re.compile(
    r"(?:tion|sion|ment|ness|ance|ence|ity|ship|ful|ous|able|ive|[a-z]{4}ing|[a-z]{4}ed|[a-z]{4}ly)s?$"
)
_WORD = r"[A-ZÀ-ÞĀ-Ž][a-zß-ÿā-ž]+(?:[-'’]?[A-Z][a-zß-ÿā-ž]+)?"
_RUN = re.compile(rf"(?<![A-Za-z@_-]){_WORD}(?: (?:[A-Z]\.? )?{_WORD})*(?![A-Za-z_])")
# One word alone could be anything, so it counts only where a person would stand.
_BEFORE = re.compile(
    r"(?:\b(?:by|Mr|Mrs|Ms|Dr|reports to"
    r"|(?:owner|manager|lead|boss)(?: of [^.]{1,40})?(?: is)?)[.:,]? |是\s?)$",
    re.I,
)
_AFTER = re.compile(
    r" (?:started|joined|works|reports|owns|manages|leads|earns"
    r"|has (?:been|worked)|is (?:the|your|out|away|on leave))\b"
)

_LISTED = re.compile(
    rf"\b(?:includes?|manages|(?:reports|members) are):? ({_WORD}(?:(?:,|,? and) {_WORD})+)\b(?! [A-Z])"
)
_ALSO_FIRST_NAMES = ("Will", "April", "May", "June")
_ALSO_VERBS = ("bill", "chase", "grant", "hope", "mark", "page")

_SURNAMES = (
    "王李张刘陈杨黄赵吴徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟谭陆汪范"
    "石廖贾韦邹孟熊秦邱尹薛闫段雷侯史陶黎贺顾毛郝龚邵钱覃武戴莫孔汤高周"
)
_CHINESE = re.compile(
    rf"(?:^|(?<=[是由为给和与、：:，\s*])|(?<=经理)|(?<=负责人))[{_SURNAMES}][一-鿿]{{1,2}}?"
    r"(?=$|[，。、；（(\s*]|负责|担任|的|于|在|是|和|与)",
    re.MULTILINE,
)
_NOT_A_NAME = re.compile(
    r"周[一二三四五六日末年]|谢谢|高[级管层风兴危优]|何[时处人]|许[多可]|余[额下]|程[序度]|曾经|马上|段时"
)


def fold(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def of_records(text: str, known: list[str]) -> list[str]:
    """The names in a text that hold one of the `known` words, each as whole as the text gives it."""
    if not known:
        return []
    word = "(?i:" + "|".join(map(re.escape, sorted(known, key=len, reverse=True))) + ")"
    # A capitalised neighbour belongs to the name, or "John Smith" would find another Smith.
    part = rf"(?:{word}|(?<=\w ){_WORD})(?![a-z])"
    runs = re.finditer(rf"(?<![A-Za-z])(?<![Hh]ow ){part}(?: {part})*", text)
    found = (run[0] for run in runs if re.search(word, run[0]) and not _is_mere_word(run))
    return list(dict.fromkeys(found))


def _is_mere_word(run: re.Match[str]) -> bool:
    """Someone called Will or Mark is not named by "will I" or "mark a day"."""
    if run[0] in (*_ALSO_FIRST_NAMES, *map(str.title, _ALSO_VERBS)):
        return not run.start() or run.string.endswith((". ", "? ", "in ", "of "), 0, run.start())
    return run[0].casefold() in _ORDINARY or run[0] in _ALSO_VERBS


def find(text: str) -> list[str]:
    text = text.replace("**", "")
    found = re.findall(r"<@\w+>", text)
    for run in _RUN.finditer(text):
        before = text[max(run.start() - 80, 0) : run.start()]
        stands_as_person = _BEFORE.search(before) or _AFTER.match(text, run.end())
        groups: list[list[str]] = [[]]
        for word, following in pairwise([*run[0].split(), ""]):
            is_first_name = word in _ALSO_FIRST_NAMES and following and following.casefold() not in _ORDINARY
            is_ordinary = word.casefold() in _ORDINARY or (
                _ORDINARY_ENDING.search(word) and not stands_as_person
            )
            if is_ordinary and not is_first_name:
                groups.append([])
            elif len(word.rstrip(".")) > 1:
                groups[-1].append(word)
        found += [" ".join(words) for words in groups if len(words) > 1 or (words and stands_as_person)]
    for listed in _LISTED.findall(text):
        found += [word for word in re.findall(rf"{_WORD}", listed) if word.casefold() not in _ORDINARY]
    return found + [name for name in _CHINESE.findall(text) if not _NOT_A_NAME.match(name)]
