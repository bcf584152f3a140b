// Views build detached elements with h, and show morphs the page to match. Data only ever becomes text nodes and
// attribute values.

/** h("td.count", {title}, ...children) makes an element. False, null and undefined are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (present(value)) setAttribute(element, name, value === true ? "" : value);
  }
  element.append(...flatten(children));
  return element;
}

const present = (value) => value !== false && value !== null && value !== undefined;
const flatten = (children) => children.flat(Infinity).filter(present);

function setAttribute(element, name, value) {
  // The content security policy refuses a style attribute, but not the CSSOM.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** Makes children the content of the element with this id. Elements are kept where they can be, and with them the focus. */
export function show(id, ...children) {
  const target = document.getElementById(id);
  const focused = target.contains(document.activeElement) && document.activeElement;
  morphChildren(target, h("div", null, children));
  if (focused && focused !== document.activeElement) {
    // Moving an element blurs it. If it has gone, its section's heading keeps the user's place.
    const successor = focused.isConnected ? focused : (target.closest("section") ?? document).querySelector("h2");
    (successor ?? document.querySelector("h2")).focus({ preventScroll: true });
  }
}

const keyOf = (node) => node.dataset?.key;

function morphChildren(current, wanted) {
  const keyed = new Map();
  const unkeyed = [];
  for (const node of current.childNodes) {
    if (keyOf(node)) keyed.set(keyOf(node), node);
    else unkeyed.push(node);
  }
  const nodes = [...wanted.childNodes].map((node) => {
    const old = keyOf(node) ? keyed.get(keyOf(node)) : unkeyed.shift();
    return old?.nodeName === node.nodeName ? morph(old, node) : node;
  });
  const kept = new Set(nodes);
  for (const node of [...current.childNodes]) if (!kept.has(node)) node.remove();
  let next = current.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else current.insertBefore(node, next);
  }
}

function morph(current, wanted) {
  if (current.nodeType === Node.TEXT_NODE) {
    if (current.data !== wanted.data) current.data = wanted.data;
    return current;
  }
  for (const name of current.getAttributeNames()) if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) setAttribute(current, name, value);
  }
  if (current.type === "checkbox") current.checked = wanted.checked;
  morphChildren(current, wanted);
  return current;
}
