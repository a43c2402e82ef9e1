// Who and where the visitor is, what they do, and the poll that keeps the page current.

import * as attachment from "./attachment.js";
import { build, h, keepingFocus, sync } from "./dom.js";
import * as views from "./views.js";

const POLL_MS = 300;
const MENTION = "@Sayso ";
const $ = (id) => document.getElementById(id);

const visit = { user: "UMAYA", place: "CGENERAL", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
let thread = null;
let asked = 0;
let outdated = 0;
let noticeTimer;
let latest;
let drawn;
let opener;

const inChannel = () => visit.place.startsWith("C");
const isAtEnd = () => $("scroller").scrollHeight - $("scroller").scrollTop - $("scroller").clientHeight < 60;
const toEnd = () => ($("scroller").scrollTop = $("scroller").scrollHeight);

async function post(action, fields = {}) {
  const response = await fetch(`/page/${action}`, { method: "POST", body: JSON.stringify({ ...visit, ...fields }) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function act(action, fields) {
  const outcome = await post(action, fields).catch((error) => ({ notice: error.message }));
  if (outcome.notice) notify(outcome.notice);
  await refresh();
  return outcome;
}

function notify(text) {
  Object.assign($("notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("notice").hidden = true), 5000);
}

async function refresh() {
  const mine = ++asked;
  const state = await post("state").catch(() => null);
  // Only a switch, or a later answer that has come, outdates this one. So the page is drawn when this returns.
  if (mine <= outdated) return;
  outdated = mine;
  // Most polls bring nothing new, and each would have the page painted again.
  if (drawn === JSON.stringify(state)) return;
  drawn = JSON.stringify(state);
  Object.assign($("live"), {
    textContent: state ? (state.isUp ? "Live" : "The bot is down") : "Not connected",
    className: state?.isUp ? "on" : "",
  });
  if (state) keepingFocus(() => render(state));
}

function render(state) {
  if (state.place !== visit.place) return go(state.place);
  const home = { id: "home", kind: "home", name: "Home" };
  const dm = { ...state.channels.find((each) => each.kind === "im"), name: "Messages" };
  const channels = state.channels.filter((each) => each.kind !== "im");
  const places = [{ heading: "Channels" }, ...channels, { heading: "Sayso" }, home, dm];
  const here = places.find((place) => place.id === state.place);
  const marked = (items, id) => items.map((item) => ({ ...item, current: item.id === id }));

  latest = state;
  const me = state.people.find((person) => person.id === state.user);
  $("me").textContent = me.name;
  Object.assign($("news"), { textContent: me.badge, hidden: me.badge === 0 });
  $("company").textContent = state.company;
  $("now").textContent = state.now;
  $("compose").hidden = here === home;
  sync($("places"), marked(places, state.place), (place) => views.placeLink(place, go));
  sync($("people"), marked(state.people, state.user), (person) => views.personLink(person, become));
  sync($("heading"), [here], views.heading);
  sync($("prompts"), state.prompts, promptButton);
  sync($("runs"), state.runs.length ? state.runs : [null], views.run);
  sync($("request"), [state.request], views.requestNote);
  sync($("model"), [state.model], views.modelNote);
  renderContent(state, here, () => renderGuides(state, marked(state.waiting, state.user)));
  renderDialog(state.dialog);
}

function renderGuides({ tour, user, place }, waiting) {
  const steps = tour ? [{ ...tour, isThere: tour.user === user && tour.place === place }] : [];
  sync($("tour"), steps, (step) => views.tour(step, tourActions(step)));
  // The tour says whose turn it is, and what to ask.
  const people = tour || waiting.length === 0 ? [] : [{ heading: "Waiting for" }, ...waiting];
  sync($("waiting"), people, (person) => views.waiting(person, showCard));
  $("suggestions").hidden = $("begin").hidden = Boolean(tour);
}

function tourActions(step) {
  const arrive = () => (step.isThere ? null : go(step.place, step.user));
  return {
    end: () => act("tour", { move: "end" }),
    async act() {
      if (step.isBusy) return;
      await arrive();
      toEnd();
      act("tour", { move: "act" });
    },
    async arrive() {
      await arrive();
      reveal([...$("content").querySelectorAll(".message:has(.card)")].pop());
    },
  };
}

async function beginTour() {
  await post("tour", { move: "begin" }).catch((error) => notify(error.message));
  await go("CGENERAL", "UMAYA");
  $("tour").querySelector(".start")?.focus();
}

async function showCard({ id, place, ts }) {
  await go(place, id);
  reveal($("content").querySelector(`[data-ts="${ts}"]`));
}

/** The focus goes to the message, so that Tab reaches its buttons and a stray Enter decides nothing. */
function reveal(message) {
  message?.focus({ preventScroll: true });
  message?.scrollIntoView({ block: "end" });
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  message?.animate({ background: ["#fdf0c9", "transparent"] }, 1500);
}

function showPane(name) {
  document.body.dataset.pane = name;
  for (const button of $("panes").children) button.ariaCurrent = button.dataset.pane === name;
}

/** `renderAround` may change the conversation's height, so it runs once the reader's place is noted. */
function renderContent(state, here, renderAround) {
  const wasAtEnd = isAtEnd();
  const count = () => $("content").querySelectorAll(".message").length;
  const [known, height] = [count(), $("scroller").clientHeight];
  renderAround();
  if (here.kind === "home") {
    sync($("content"), [{ home: state.home }], ({ home }) => h("div.blocks.home", {}, home.map(build)));
  } else if (state.threads.length === 0) {
    sync($("content"), [[here.kind, !state.tour]], ([kind, offer]) => views.welcome(kind, offer && beginTour));
  } else {
    const changed = sync($("content"), state.threads, (messages) => views.thread(messages, replyIn));
    if (known === 0 || (wasAtEnd && (changed || height !== $("scroller").clientHeight))) toEnd();
    else if (count() > known && !isAtEnd()) $("below").hidden = false;
  }
}

function renderDialog(view) {
  const isNew = sync($("form"), view ? [view] : [], (each) => views.dialog(each, () => act("cancel")));
  if (isNew) {
    if (!$("dialog").open) {
      opener = document.activeElement.closest("[data-ts]")?.dataset.ts;
      $("dialog").showModal();
    }
    ($("form").querySelector("[name]") ?? $("form").querySelector("button")).focus();
  } else if (!view && $("dialog").open) {
    $("dialog").close();
    // The browser gives the focus back to the button, unless its card has been redrawn since.
    if (!$("scroller").contains(document.activeElement)) {
      ($("content").querySelector(`[data-ts="${opener}"]`) ?? $("scroller")).focus({ preventScroll: true });
    }
  }
}

async function go(place, user = visit.user) {
  Object.assign(visit, { place, user });
  outdated = asked;
  drawn = undefined;
  history.replaceState(null, "", `#${new URLSearchParams(visit)}`);
  keepingFocus(() => $("content").replaceChildren());
  $("below").hidden = true;
  $("text").value = inChannel() ? MENTION : "";
  replyIn(null);
  attachment.take();
  const cameFromMenu = document.body.dataset.pane === "menu";
  showPane("chat");
  if (cameFromMenu) $("scroller").focus();
  await (place === "home" ? act("home") : refresh());
}

function become(person) {
  const stay = visit.place.startsWith("D") ? `D${person.id}` : visit.place;
  go(visit.place === "home" ? "home" : (person.newsIn ?? stay), person.id);
}

function replyIn(ts) {
  thread = ts;
  $("in-thread").hidden = !ts;
  $("text").placeholder = inChannel() ? "Mention @Sayso to ask it something" : "Ask, or type /sayso";
  if (ts) $("text").focus();
}

function say(text, file) {
  if (!thread) toEnd();
  // In a channel the box starts with the mention, which a command goes without.
  return act("say", { text: text.replace(/^@Sayso\s+(?=\/sayso(\s|$))/, ""), thread, file });
}

async function suggest({ text, kind, user }) {
  const asker = user ?? visit.user;
  if (kind === "private" && visit.place !== `D${asker}`) await go(`D${asker}`, asker);
  showMore(false);
  say(inChannel() ? MENTION + text : text);
}

function promptButton(prompt) {
  const name = prompt.user && latest.people.find((person) => person.id === prompt.user).name.split(" ")[0];
  const title = prompt.kind === "private" ? "Sent in your DM with Sayso" : "";
  const as = name && h("small", {}, ` as ${name}`);
  return h(`button.${prompt.kind}`, { title, "data-key": prompt.text, onclick: () => suggest(prompt) }, prompt.text, as);
}

function showMore(isOpen) {
  const hadFocus = $("prompts").contains(document.activeElement) && document.activeElement;
  Object.assign($("more"), { ariaExpanded: isOpen, textContent: isOpen ? "Fewer" : "More" });
  if (hadFocus && !hadFocus.offsetParent) $("more").focus();
}

$("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  const file = attachment.take();
  if (!file && (!text || text === MENTION.trim())) return;
  $("text").value = inChannel() ? MENTION : "";
  say(text, file);
});

$("text").addEventListener("keydown", (event) => {
  // Enter also picks a candidate when typing Chinese.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
});

$("content").addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-label]");
  if (!button) return;
  // Only Home's pager has a number as its value, and a new page is read from its top.
  if (visit.place === "home" && /^\d+$/.test(button.dataset.value)) $("scroller").scrollTop = 0;
  act("click", { ...button.dataset, ts: button.closest("[data-ts]")?.dataset.ts });
});

$("form").addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-label]");
  if (button) act("click", { ...button.dataset, in_dialog: true });
});

async function valueOf(field) {
  // The browser gives such a field's value as empty, which would pass for "left out".
  if (field.validity.badInput) throw new Error(field.type === "number" ? "Enter a number." : "Complete this field.");
  if (field.type === "file") return field.files[0] ? attachment.read(field.files[0], latest.fileLimit) : "";
  return field.value;
}

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const values = {};
  let errors = {};
  for (const field of $("form").querySelectorAll("[name]")) {
    values[field.name] = await valueOf(field).catch((error) => (errors[field.name] = error.message));
  }
  if (Object.keys(errors).length === 0) errors = (await act("submit", { values })).errors ?? {};
  for (const input of $("form").querySelectorAll("[data-block]")) {
    input.querySelector(".error").textContent = errors[input.dataset.block] ?? "";
    input.querySelector("[name]").ariaInvalid = input.dataset.block in errors;
  }
  $("form").querySelector("[aria-invalid=true]")?.focus();
});

$("dialog").addEventListener("cancel", (event) => {
  // A file picker that is dismissed sends the same event, which must not close the form.
  if (event.target !== $("dialog")) return;
  event.preventDefault();
  act("cancel");
});
$("in-thread").addEventListener("click", () => {
  replyIn(null);
  $("text").focus();
});
$("clock").addEventListener("click", ({ target }) => target.dataset.hours && act("skip", target.dataset));
$("begin").addEventListener("click", beginTour);
$("more").addEventListener("click", () => showMore($("more").ariaExpanded !== "true"));
$("panes").addEventListener("click", ({ target }) => showPane(target.closest("[data-pane]").dataset.pane));
$("skip").addEventListener("click", () => {
  showPane("chat");
  $("scroller").focus();
});
$("below").addEventListener("click", () => reveal([...$("content").querySelectorAll(".message")].pop()));
$("scroller").addEventListener("scroll", () => isAtEnd() && ($("below").hidden = true));
attachment.listen(() => latest.fileLimit, notify);

await go(visit.place);
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden) await refresh();
}
