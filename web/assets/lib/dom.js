// DOM construction helpers. Strings are only inserted as text nodes or attribute values.

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */
/** @typedef {{[name: string]: unknown}} Props */

/**
 * @template {string} S
 * @typedef {S extends `${infer Tag}.${string}` ? ElementOf<Tag>
 *   : S extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[S] : HTMLElement} ElementOf
 */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * Creates an element, as in `h("a.button", {href}, "Open")`. Falsy children except 0 are omitted.
 * @template {string} S
 * @param {S} selector a tag, then classes
 * @param {Props | Child} [props]
 * @param {Child[]} children
 */
export function h(selector, props, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  const hasProps = props?.constructor === Object;
  element.append(...flattenChildren(hasProps ? children : [/** @type {Child} */ (props), children]));
  if (hasProps) for (const [name, value] of Object.entries(props)) setProp(element, name, value);
  return /** @type {ElementOf<S>} */ (element);
}

/** @param {HTMLElement} element @param {string} name @param {unknown} value */
function setProp(element, name, value) {
  if (value === undefined || value === null) return;
  if (name === "style") Object.assign(element.style, value);
  else if (name.startsWith("on") || name === "value") Object.assign(element, { [name]: value });
  else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
  else element.setAttribute(name, String(value));
}

/** @param {Child} child @returns {(Node | string)[]} */
function flattenChildren(child) {
  if (Array.isArray(child)) return child.flatMap(flattenChildren);
  if (typeof child === "number") return [String(child)];
  return child ? [child] : [];
}

/**
 * Replaces the children of `element`.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...flattenChildren(children));
  return element;
}

/**
 * Replaces the children of `element`, and restores focus to the control at the same index.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function replaceKeepingFocus(element, ...children) {
  const getControls = () => [...element.querySelectorAll("a, button, input, select, textarea")];
  const index = document.activeElement ? getControls().indexOf(document.activeElement) : -1;
  setChildren(element, children);
  const focusTarget = index < 0 ? undefined : (getControls()[index] ?? getControls().at(-1));
  if (focusTarget instanceof HTMLElement) focusTarget.focus({ preventScroll: true });
}

/**
 * Returns a function that renders a list into `container`. An item with an unchanged key reuses
 * its element, which preserves focus and input values.
 * @template T
 * @param {HTMLElement} container
 * @param {(item: T, index: number) => string} getKey
 * @param {(item: T) => HTMLElement} renderItem
 */
export function createKeyedList(container, getKey, renderItem) {
  /** @type {Map<string, HTMLElement>} */
  let elementsByKey = new Map();
  return (/** @type {T[]} */ items) => {
    const previousElements = elementsByKey;
    elementsByKey = new Map();
    items.forEach((item, index) => {
      const key = getKey(item, index);
      elementsByKey.set(key, previousElements.get(key) ?? renderItem(item));
    });
    for (const [key, element] of previousElements) if (!elementsByKey.has(key)) element.remove();
    let next = container.firstChild;
    for (const element of elementsByKey.values()) {
      if (element === next) next = element.nextSibling;
      else container.insertBefore(element, next);
    }
  };
}

/** @param {string} name a symbol id in icons.svg */
export function renderIcon(name) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg
    .appendChild(document.createElementNS(SVG_NAMESPACE, "use"))
    .setAttribute("href", `/assets/icons.svg#${name}`);
  return svg;
}

/**
 * Returns the element matching `selector`, which must exist in the page template.
 * @param {string} selector
 */
export function getElement(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

let idCounter = 0;

export function generateId() {
  idCounter += 1;
  return `id-${idCounter}`;
}
