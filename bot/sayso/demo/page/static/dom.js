// Building the page. Strings only ever become text nodes.

/** An element. `spec` is a tag with classes, as in "span.badge". Children that are false or null are left out. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** The elements for a tree that the server drew. */
export function build(node) {
  return typeof node === "string" ? node : h(node.tag, node.attributes, node.children.map(build));
}

const drawnFrom = new WeakMap();

/**
 * Make `parent` hold one child for each item, keeping those whose item is unchanged,
 * so that polling disturbs no click, focus or selection. Returns whether anything was drawn.
 */
export function sync(parent, items, draw) {
  const wanted = items.map((item) => JSON.stringify(item));
  const stillWanted = new Set(wanted);
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (stillWanted.has(drawnFrom.get(child))) kept.set(drawnFrom.get(child), child);
    else child.remove();
  }
  wanted.forEach((key, position) => {
    const child = kept.get(key) ?? draw(items[position]);
    drawnFrom.set(child, key);
    if (parent.children[position] !== child) parent.insertBefore(child, parent.children[position] ?? null);
  });
  return kept.size < wanted.length;
}

/** Redraw. If that removes what had the focus, give it to its like, or else to what was around it. */
export function keepingFocus(redraw) {
  const before = document.activeElement;
  const ts = before.closest("[data-ts]")?.dataset.ts;
  const region = before.parentElement?.closest("[id]:not(#content), #scroller");
  const identity = (element) => element.dataset.key ?? `${element.dataset.value} ${element.textContent}`;
  redraw();
  if (before.isConnected || !region?.isConnected || region.closest("dialog")) return;
  const around = region.querySelector(`[data-ts="${ts}"]`) ?? region;
  const like = [...around.querySelectorAll("button, a")].find((each) => identity(each) === identity(before));
  // Never another button of a card: a second Enter must not decide something else.
  (like ?? around).focus({ preventScroll: true });
  if (document.activeElement === document.body) document.getElementById("scroller").focus();
}

export function avatar(id, name) {
  if (id === "UBOT") return h("img.avatar", { src: "logo.svg", alt: "" });
  const initials = name.split(" ").map((word) => word[0]).join("");
  const element = h("span.avatar", { "aria-hidden": true }, initials);
  element.style.setProperty("--hue", [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0));
  return element;
}
