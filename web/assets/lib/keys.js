// Registry of keyboard shortcuts, which the `?` dialog lists.

/** @type {Map<string, {description: string, handler?: () => unknown}>} */
export const shortcuts = new Map();

/**
 * Registers `key`, which is ignored while a form field has focus. Without `handler`, it is only
 * listed.
 * @param {string} key @param {string} description @param {() => unknown} [handler]
 */
export function registerShortcut(key, description, handler) {
  shortcuts.set(key, { description, handler });
}

/**
 * Whether `event` is Ctrl+Enter or ⌘+Enter, excluding auto-repeat.
 * @param {KeyboardEvent} event
 */
export const isSendKey = (event) =>
  event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat;

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const isFormField = event.target instanceof HTMLElement && event.target.matches("input, textarea, select");
  const handler = shortcuts.get(event.key)?.handler;
  if (isFormField && event.key === "Escape") event.target.blur();
  if (isFormField || !handler) return;
  event.preventDefault();
  handler();
});
