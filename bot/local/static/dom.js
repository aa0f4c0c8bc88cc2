// Building and updating the DOM. Strings only ever become text nodes.

/** `h("button.primary", {onclick, "aria-label": "Send"}, ...children)` */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "class") node.classList.add(...(value ? [value] : []));
    else setAttribute(node, name, value);
  }
  fill(node, ...children);
  return node;
}

export function setAttribute(node, name, value) {
  if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/** Replaces the children. Empty ones are left out, so `condition && child` works. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export function uniqueId() {
  return `id-${crypto.randomUUID()}`;
}

/** Children that are rebuilt only when their `state` changes, so the rest keep focus, selection and scroll. */
export class KeyedList {
  #drawn = new Map();

  constructor(node) {
    this.node = node;
  }

  /** Each item is `{key, state, build}`. Returns the nodes, in order. */
  show(items) {
    const focusKey = this.node.contains(document.activeElement) && document.activeElement.dataset.focus;
    const drawn = new Map();
    for (const { key, state, build } of items) {
      const signature = JSON.stringify(state);
      const earlier = this.#drawn.get(key);
      drawn.set(key, earlier && earlier.signature === signature ? earlier : { signature, node: build() });
    }
    for (const [key, earlier] of this.#drawn) if (drawn.get(key) !== earlier) earlier.node.remove();
    this.#drawn = drawn;

    const nodes = [...drawn.values()].map(({ node }) => node);
    let next = this.node.firstChild;
    for (const node of nodes) {
      if (node === next) next = next.nextSibling;
      else this.node.insertBefore(node, next);
    }
    if (focusKey && !this.node.contains(document.activeElement)) {
      this.node.querySelector(`[data-focus="${CSS.escape(focusKey)}"]`)?.focus({ preventScroll: true });
    }
    return nodes;
  }
}
