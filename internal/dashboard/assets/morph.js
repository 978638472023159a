// Makes a part of the page the same as a fresh copy of it. Elements that stay are not
// replaced, so what was typed, opened, focused or scrolled in them stays too.

/**
 * @param {HTMLElement} root
 * @param {HTMLElement} fresh
 */
export function morph(root, fresh) {
  const focused = document.activeElement;
  const known = new Map(Array.from(root.querySelectorAll("[id]"), (element) => [element.id, element]));
  update(root, fresh, known);
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    // Moving an element takes its focus; where it has gone, the keyboard starts from the top.
    (focused.isConnected ? focused : root).focus({ preventScroll: true });
  }
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? (node.getAttribute("id") ?? "") : "";
}

/**
 * @param {Node} node
 * @param {Node} fresh
 * @param {Map<string, Element>} known the page's elements by id
 */
function update(node, fresh, known) {
  if (!(node instanceof Element && fresh instanceof Element)) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-fixed")) return; // its id stands for all that is in it
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === node.getAttribute(name) || (name === "open" && node instanceof HTMLDetailsElement)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }

  // A child is matched by its id, or else with the next one of its kind that has none.
  const spare = Array.from(node.childNodes).filter((child) => !idOf(child));
  const children = Array.from(fresh.childNodes).map((wanted) => {
    const id = idOf(wanted);
    const at = id ? -1 : spare.findIndex((child) => child.nodeName === wanted.nodeName);
    const found = id ? known.get(id) : at < 0 ? undefined : spare.splice(at, 1)[0];
    const fixed = wanted instanceof Element && wanted.hasAttribute("data-fixed");
    const child = found?.nodeName === wanted.nodeName ? found : document.importNode(wanted, fixed);
    update(child, wanted, known);
    return child;
  });
  const kept = new Set(children);
  for (const child of Array.from(node.childNodes)) {
    if (!kept.has(child)) child.remove();
  }
  let next = node.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    // The field in use stays put and the others go round it: a move would end an input method's word.
    else if (child.contains(document.activeElement) && child.parentNode === node) next = child.nextSibling;
    else node.insertBefore(child, next);
  }
}
