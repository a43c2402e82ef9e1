"""What the words of a header mean, however they are joined, cased or ordered."""

import re
from functools import lru_cache

from sayso.packs.hr.importing.cell_values import key, phrases
from sayso.packs.hr.names import fold

UNKNOWN = "unknown"

_MEANINGS = {
    "": "of, the, in, on, at, is, s, der, des, am, ist, de, du, d, la, le, l, en, est, 的, 是否",
    "person": """employee, emp, staff, worker, personnel, associate, mitarbeiter, mitarbeiterin, arbeitnehmer,
        salarié, salariée, employé, collaborateur, collaboratrice, 员工, 职工, 人员, 请假人, 休假人""",
    "person id": "matricule, matr, personalnummer, personalnr, 工号",
    "asker": """user, member, applicant, requester, requestor, requested by, submitted by, benutzer,
        antragsteller, antragstellerin, utilisateur, demandeur, 发起人, 申请人, 提交人, 用户""",
    "owner": """owner, manager, lead, leader, pm, responsible, assignee, assigned to, leiter, leiterin,
        leitung, verantwortlich, verantwortliche, verantwortlicher, chef, responsable, pilote,
        负责人, 经理""",
    "by": "by, approver, reviewer, genehmiger, durch, par, valideur, approbateur, 审批人",
    "id": "id, number, no, nr, num, code, nummer, kennung, numéro, n, identifiant, 编号, 单号",
    "name": "name, full name, label, bezeichnung, nom, nom complet, libellé, 姓名, 名称",
    "email": "email, email address, mail, mail adresse, adresse mail, courriel, 邮箱",
    "first": "first, erster, premier",
    "last": "last, letzter, dernier",
    "date": "date, dt, datetime, datum, 日期",
    "time": "time, zeit, uhrzeit, heure, 时间",
    "year": "year, fiscal year, fy, jahr, année, exercice, 年度, 年份",
    "start": """start, starts, starting, begin, begins, beginning, from, since, beginn, anfang, von, vom, ab,
        started, began, début, depuis, 开始, 起始""",
    "end": """end, ends, ending, finish, to, until, till, through, thru, ende, bis, fin, au, jusqu'au,
        ended, finished, finishes, 结束, 终止, 截止""",
    "return": """return, returns, returning, back, back to work, return to work, resume, resumption, rückkehr,
        zurück, retour, reprise, 返岗, 返回, 复工""",
    "hire": """hire, hired, hiring, join, joined, joining, entry, eintritt, einstellung, embauche, entrée,
        arrivée, 入职""",
    "exit": """exit, leaving, termination, terminated, separation, departure, resignation, austritt,
        ausgeschieden, sortie, sorti, départ, rupture, radiation, 离职""",
    "contract": "contract, employment, company, vertrag, contrat, effectifs, société, entreprise, 合同",
    "due": "due, deadline, target, planned, expected, fällig, geplant, échéance, prévue, 计划, 预计",
    "project": "project, proj, projekt, projet, 项目",
    "leave": """leave, leaves, absence, absent, time off, abwesenheit, abwesend, fehlzeit, congé, 请假, 休假,
        假期, 假""",
    "kind": """vacation, annual, holiday, pto, paid time off, paid, unpaid, sick, sickness, illness, medical,
        personal, casual, earned, privilege, parental, maternity, paternity, bereavement, compassionate, comp,
        compensatory, toil, floating, study, sabbatical, jury duty, urlaub, jahresurlaub, erholungsurlaub,
        sonderurlaub, bildungsurlaub, unbezahlt, unbezahlter, krank, krankheit, krankmeldung, elternzeit,
        mutterschutz, gleitzeit, congé payé, congés payés, cp, rtt, maladie, arrêt maladie, sans solde,
        maternité, paternité, vacances, 年假, 年休假, 病假, 事假, 调休, 婚假, 产假, 陪产假, 丧假, 育儿假""",
    "type": "type, category, kind, policy, art, typ, kategorie, nature, catégorie, 类型, 类别, 种类",
    "reason": "reason, grund, motif, raison, 事由, 原因",
    "request": """request, requested, application, applied, booking, antrag, beantragt, demande, demandés,
        申请, 流程""",
    "filed": """created, creation, submitted, submission, filed, updated, modified, timestamp, erstellt,
        eingereicht, geändert, création, saisie, 发起, 提交, 创建, 更新, 完成""",
    "status": "status, state, zustand, statut, état, 状态",
    "decision": """approval, approved, decision, result, outcome, authorised, authorized, granted, accepted,
        confirmed, sign off, signed off,
        genehmigt, genehmigung, freigabe, freigegeben, bewilligt, entscheidung, ergebnis, approuvé,
        approuvée, approbation, validé, validée, validation, accepté, accordé, résultat, 审批, 审核, 批准,
        通过, 结果""",
    "cancelled": "cancelled, canceled, withdrawn, deleted, storniert, annulé, annulée, 取消, 撤销, 撤回",
    "rejected": "rejected, denied, declined, refused, abgelehnt, refusé, refusée, 拒绝, 驳回",
    "days": "day, tag, tage, tagen, jour, journée, 天, 天数, 日",
    "work days": "workday, weekday, arbeitstag, arbeitstage, werktage, wochentage, 工作日",
    "hours": "hour, hrs, h, stunde, stunden, std, heures, 小时, 小时数, 工时",
    "minutes": "minute, mins, minuten, 分钟",
    "length": "duration, length, amount, quantity, dauer, umfang, durée, 时长",
    "count": "count, anzahl, nombre, nb, nbre, 数",
    "total": "total, gesamt, summe, 总, 合计",
    "work": "work, working, worked, business, arbeit, travail, travaillés, ouvrés, 工作, 上班, 出勤",
    "schedule": "schedule, pattern, week, plan, modell, woche, planning, rythme, semaine, 排班, 每周",
    "elsewhere": "off, remote, home, wfh, office, homeoffice, frei, repos, télétravail, 休息",
    "half": "half, halb, halber, halbe, demi, am pm, session, 半, 时段, 上下午",
    "unit": "unit, einheit, unité, 单位",
    "remaining": """remaining, remain, remainder, balance, bal, left, available, unused, rest, saldo,
        verbleibend, verbleibende, verbleibender, verfügbar, verfügbare, übrig, guthaben, solde, restant,
        reste, disponible, 剩余, 余额, 可用, 结余, 未休""",
    "current": "current, closing, aktuell, aktueller, actuel, 当前",
    "allowance": """allowance, entitlement, entitled, quota, allocated, anspruch, kontingent, droit,
        额度, 应休""",
    "used": "used, taken, booked, deducted, genommen, genommene, verbraucht, pris, 已用, 已休, 已使用",
    "earlier": """opening, initial, previous, prior, carried, carryover, carry, accrued, vorjahr, übertrag,
        acquis, report, reliquat, 上年, 结转, 期初""",
    "asof": "as of, as at, as on, effective, snapshot, stand, stichtag, arrêté, situation, 截至, 统计",
    "unrelated": "expiry, expires, expiration, birth, dob, verfall, geburt, naissance, 到期, 有效期, 出生",
}
_WORDS = {word: frozenset(meaning.split()) for meaning, text in _MEANINGS.items() for word in phrases(text)}
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def split(text: str) -> str:
    """Text with a space wherever a capital or an underscore parts two words."""
    return _CAMEL.sub(" ", text).replace("_", " ")


@lru_cache(maxsize=4096)
def meanings(text: str) -> frozenset[str]:
    """What the words mean, with UNKNOWN if there is more to the text than that. A year means nothing."""
    text = re.sub(r"(?<!\d)20\d\d(?!\d)", " ", text)
    if (whole := _cover(key(text))) is not None:
        return whole
    found = {UNKNOWN}
    for token in fold(split(text)).split():
        # A short word inside an unknown one is chance, as "end" is in "gender".
        inside = (word for word in _WORDS if (len(word) > 5 or not word.isascii()) and word in token)
        found.update(_cover(token) or (meaning for word in inside for meaning in _WORDS[word]))
    return frozenset(found)


def _cover(text: str) -> frozenset[str] | None:
    """The meanings of the fewest known words that spell the whole text."""
    best: dict[int, list[str]] = {0: []}
    for start in range(len(text)):
        for end in range(start + 1, len(text) + 1) if start in best else ():
            if text[start:end] in _WORDS and (end not in best or len(best[start]) + 1 < len(best[end])):
                best[end] = [*best[start], text[start:end]]
    if len(text) not in best:
        return None
    return frozenset(meaning for word in best[len(text)] for meaning in _WORDS[word])


def without(text: str, unwanted: set[str]) -> str:
    """The text in lower case, less the words that mean only these things."""
    text = re.sub("剩余|余额|可用|结余|未休|天数|[(（]天[)）]|(?i:balance|remaining|left)$", " ", split(text))
    tokens = re.findall(r"[^\W\d]+", text.lower())
    return " ".join(token for token in tokens if not meanings(token) <= unwanted)
