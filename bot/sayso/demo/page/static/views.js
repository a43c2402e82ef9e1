// Each function draws one thing from the server's state.

import { avatar, build, h } from "./dom.js";

const badge = (count) => count > 0 && h("span.badge", { "aria-label": `${count} unread` }, String(count));

export function placeLink(place, go) {
  if (place.heading) return h("h2", {}, place.heading);
  return h(
    `button.place.${place.kind}${place.unread ? ".unread" : ""}`,
    { "aria-current": place.current, "data-key": place.id, onclick: () => go(place.id) },
    h("span.sign", { "aria-hidden": true }),
    h("span.name", {}, place.name),
    { shared: h("small", {}, "shared"), group: h("small", {}, "private") }[place.kind],
    badge(place.badge),
  );
}

export function personLink(person, become) {
  return h(
    "button.person",
    { "aria-current": person.current, "data-key": person.id, title: person.title, onclick: () => become(person) },
    avatar(person.id, person.name),
    h("span.name", {}, person.name),
    person.role && h("small", {}, person.role),
    badge(person.badge),
  );
}

export function heading(place) {
  const about = {
    home: "Only you see this",
    im: "Only you and Sayso",
    shared: "Shared with another organisation, so answers go by DM",
  };
  const title = { home: "Sayso Home", im: "Sayso" }[place.kind] ?? `# ${place.name}`;
  return h("div", {}, h("h2", {}, title), h("span", {}, about[place.kind] ?? `${place.members} members`));
}

export function thread([first, ...replies], reply) {
  const button = h("button.reply", { "data-key": first.ts, onclick: () => reply(first.ts) }, "Reply in thread");
  return h(
    "section.thread",
    {},
    message(first),
    replies.length > 0 && h("div.replies", {}, replies.map(message)),
    !first.ephemeral && button,
  );
}

function message(each) {
  return h(
    `article.message${each.ephemeral ? ".ephemeral" : ""}`,
    { "data-ts": each.ts, tabindex: -1 },
    avatar(each.user, each.name),
    h(
      "div",
      {},
      h(
        "header",
        {},
        h("strong", {}, each.name),
        each.isBot && h("span.app", {}, "APP"),
        h("time", {}, each.time),
        each.ephemeral && h("em", {}, "Only visible to you"),
        each.reactions.map((reaction) => h("span.reaction", {}, reaction)),
      ),
      h(each.isCard ? "div.blocks.card" : "div.blocks", {}, each.body.map(build)),
      each.files.map(file),
    ),
  );
}

function file({ name, size, url }) {
  return h("a.file", { href: url, download: "", title: "Download" }, h("strong", {}, name), h("small", {}, size));
}

export function welcome(kind, beginTour) {
  const steps = [
    ["Ask", "Pick a request below. A lookup is answered at once."],
    ["Ask for a change", "Once sent, it waits on a card that shows exactly what would happen."],
    ["Give the say-so", "Become an approver, and approve, edit or reject."],
  ];
  return h(
    "section.welcome",
    {},
    h("img", { src: "logo.svg", alt: "" }),
    h("h3", {}, kind === "im" ? "Your direct messages with Sayso" : "Nothing risky runs without a say-so"),
    h("ol", {}, steps.map(([title, text]) => h("li", {}, h("strong", {}, title), text))),
    beginTour && h("button.start", { onclick: beginTour }, "Take the two-minute tour"),
  );
}

export function waiting(person, show) {
  if (person.heading) return h("span", {}, person.heading);
  return h(
    "button",
    { "data-key": person.id, title: `See it as ${person.name}`, onclick: () => show(person) },
    avatar(person.id, person.name),
    person.current ? "You" : person.name,
    h("span.badge", { "aria-label": `${person.count} waiting` }, String(person.count)),
  );
}

export function tour(step, { act, arrive, end }) {
  const chapters = step.chapters.map((name, at) =>
    h(at < step.chapter ? "li.past" : "li", { "aria-current": at === step.chapter && "step" }, h("span", {}, name)),
  );
  const label = step.isRequest ? `Ask: “${step.button}”` : step.button;
  const next = (onclick, text) => h("button.start", { "data-key": "next", "aria-disabled": step.isBusy, onclick }, text);
  return h(
    "div",
    {},
    h("header", {}, h("ol", {}, chapters), h("button.close", { "aria-label": "Leave the tour", onclick: end }, "✕")),
    h("p", {}, step.text),
    h(
      "footer",
      {},
      step.button ? next(act, label) : next(arrive, step.isThere ? "Go to the card" : `Become ${step.name}`),
      step.payments !== null && h("output", {}, "Payments at the bank: ", h("strong", {}, String(step.payments))),
    ),
  );
}

export function dialog(view, cancel) {
  return h(
    "div",
    {},
    h("h2", { id: "dialog-title" }, view.title),
    h("div.blocks", {}, view.body.map(build)),
    h(
      "footer",
      {},
      h("button.button", { type: "button", onclick: cancel }, view.close ?? "Cancel"),
      view.submit && h("button.button.primary", {}, view.submit),
    ),
  );
}

export function run(each) {
  if (!each) return h("p.empty", {}, "Each plan, tool call and decision shows here as it happens.");
  return h(
    "section.run",
    {},
    h("header", {}, avatar(each.user, each.name), h("strong", {}, each.name), h(`span.state.${each.state}`, {}, each.state)),
    h(each.hidden ? "p.hidden" : "p", {}, each.text),
    h("ol", {}, each.events.map(event)),
  );
}

function event(each) {
  return h(
    `li.${each.tone}`,
    {},
    h("div", {}, h("strong", {}, each.title), h("span", {}, each.aside)),
    each.detail && h("pre", { title: each.detail }, each.detail),
  );
}

export function requestNote(command) {
  return h("p", {}, h("strong", {}, "Ask as a program. "), "Run this in a terminal:", h("code", {}, command));
}

export function modelNote(model) {
  if (model) return h("p", {}, h("strong", {}, `Model: ${model}. `), "The bot, its tools and its gate are the real ones.");
  return h(
    "p",
    {},
    h("strong", {}, "No model is set. "),
    "Sayso’s own planner answers clear lookups, and offers a form for anything else. Set ",
    h("code", {}, "OPENAI_API_KEY"),
    " to use a model.",
  );
}
