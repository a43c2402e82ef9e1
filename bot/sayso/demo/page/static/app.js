// Who and where the visitor is, what they do, and the poll that keeps the page current.

import * as attachment from "./attachment.js";
import { build, h, sync } from "./dom.js";
import * as views from "./views.js";

const POLL_MS = 300;
const MENTION = "@Sayso ";
const $ = (id) => document.getElementById(id);

const visit = { user: "UMAYA", place: "CGENERAL", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
let thread = null;
let asked = 0;
let noticeTimer;
let fileLimit;

const inChannel = () => visit.place.startsWith("C");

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
  // An answer that was overtaken may be for the person or the place before a switch.
  if (mine !== asked) return;
  Object.assign($("live"), { textContent: state ? "Live" : "Not connected", className: state ? "on" : "" });
  if (state) render(state);
}

function render(state) {
  if (state.place !== visit.place) return go(state.place);
  const home = { id: "home", kind: "home", name: "Home" };
  const dm = { ...state.channels.find((each) => each.kind === "im"), name: "Messages" };
  const channels = state.channels.filter((each) => each.kind !== "im");
  const places = [{ heading: "Channels" }, ...channels, { heading: "Sayso" }, home, dm];
  const here = places.find((place) => place.id === state.place);
  const marked = (items, id) => items.map((item) => ({ ...item, current: item.id === id }));

  fileLimit = state.fileLimit;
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
  renderContent(state, here);
  renderDialog(state.dialog);
}

function renderContent(state, here) {
  const scroller = $("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  if (here.kind === "home") {
    sync($("content"), [{ home: state.home }], ({ home }) => h("div.blocks.home", {}, home.map(build)));
  } else if (state.threads.length === 0) {
    sync($("content"), [here.kind], views.welcome);
  } else if (sync($("content"), state.threads, (messages) => views.thread(messages, replyIn)) && atEnd) {
    scroller.scrollTop = scroller.scrollHeight;
  }
}

function renderDialog(view) {
  sync($("form"), view ? [view] : [], (each) => views.dialog(each, () => act("cancel")));
  if (!view) $("dialog").close();
  else if (!$("dialog").open) $("dialog").showModal();
}

function go(place) {
  visit.place = place;
  asked++;
  history.replaceState(null, "", `#${new URLSearchParams(visit)}`);
  $("content").replaceChildren();
  $("text").value = inChannel() ? MENTION : "";
  replyIn(null);
  attachment.take();
  return place === "home" ? act("home") : refresh();
}

function become(person) {
  visit.user = person.id;
  const stay = visit.place.startsWith("D") ? `D${person.id}` : visit.place;
  go(visit.place === "home" ? "home" : (person.newsIn ?? stay));
}

function replyIn(ts) {
  thread = ts;
  $("in-thread").hidden = !ts;
  $("text").placeholder = inChannel() ? "Mention @Sayso to ask it something" : "Message Sayso";
  if (ts) $("text").focus();
}

function say(text, file) {
  if (!thread) $("scroller").scrollTop = $("scroller").scrollHeight;
  return act("say", { text, thread, file });
}

function promptButton({ label, text, kind, user }) {
  async function onclick() {
    if (user) {
      visit.user = user;
      await go(`D${user}`);
    }
    say(inChannel() ? MENTION + text : text);
  }
  return h(`button.${kind}`, { title: text, onclick }, label);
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
  if (button) act("click", { ...button.dataset, ts: button.closest("[data-ts]")?.dataset.ts });
});

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const valueOf = (field) => (field.multiple ? [...field.selectedOptions].map((option) => option.value) : field.value);
  const values = Object.fromEntries([...$("form").querySelectorAll("[name]")].map((field) => [field.name, valueOf(field)]));
  const { errors = {} } = await act("submit", { values });
  for (const input of $("form").querySelectorAll("[data-block]")) {
    input.querySelector(".error").textContent = errors[input.dataset.block] ?? "";
  }
});

$("dialog").addEventListener("cancel", (event) => {
  event.preventDefault();
  act("cancel");
});
$("in-thread").addEventListener("click", () => replyIn(null));
$("clock").addEventListener("click", ({ target }) => target.dataset.hours && act("skip", target.dataset));
attachment.listen(() => fileLimit, notify);

await go(visit.place);
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden) await refresh();
}
