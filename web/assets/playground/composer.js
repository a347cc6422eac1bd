// Input for the user's next message.

import { h, renderIcon, setChildren } from "../lib/dom.js";
import { registerShortcut } from "../lib/keys.js";
import { getParam } from "../lib/url.js";
import { renderButton, renderPrimaryButton, renderTextarea } from "../ui/controls.js";
import { renderError } from "../ui/dialog.js";

export class Composer {
  #status = h("p.muted.status", { role: "status" });
  #errorElement = h("div", { role: "alert" });

  /**
   * @param {object} actions
   * @param {(text: string) => Promise<unknown>} actions.sendMessage
   * @param {() => unknown} actions.cancelTurn
   * @param {() => unknown} actions.openCallDialog
   */
  constructor({ sendMessage, cancelTurn, openCallDialog }) {
    const draft = sessionStorage.getItem(`draft ${getParam("run")}`) ?? "";
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.sendButton.click();
    };
    this.textarea = renderTextarea(draft, saveDraft, {
      "aria-label": "Message",
      placeholder: "Write as the user…",
      rows: 2,
      onkeydown,
    });
    this.sendButton = renderPrimaryButton("Send", () => this.#submitMessage(sendMessage));
    this.cancelButton = renderButton("Cancel the turn", cancelTurn, { hidden: true });
    this.callButton = renderButton([renderIcon("call"), "Call a tool"], openCallDialog, { class: "quiet" });
    const buttons = h("div.row", this.callButton, this.#status, this.cancelButton, this.sendButton);
    this.element = h("div.composer", this.#errorElement, h("div.box", this.textarea, buttons));
    registerShortcut("/", "Write a message", () => this.textarea.focus());
    registerShortcut("Shift+Enter", "Start a new line");
  }

  /** @param {Api.Trace} trace */
  showTrace({ events, calls, ended }) {
    const isInTurn =
      events.findLast(({ event }) => event.type.startsWith("turn_"))?.event.type === "turn_began";
    const isWaiting = calls.some((call) => call.outcome === "waiting");
    const statusText = ended
      ? "This run has ended."
      : isWaiting
        ? "Waiting for an answer"
        : isInTurn && "The agent is working";
    setChildren(this.#status, statusText).classList.toggle("busy", isInTurn && !isWaiting);
    this.cancelButton.hidden = !isInTurn;
    this.sendButton.disabled = this.callButton.disabled = isInTurn || ended;
  }

  /**
   * Sends the message, and clears the input only after `sendMessage` succeeds.
   * @param {(text: string) => Promise<unknown>} sendMessage
   */
  async #submitMessage(sendMessage) {
    const text = this.textarea.value;
    if (!text.trim()) return;
    setChildren(this.#errorElement);
    try {
      await sendMessage(text);
      if (this.textarea.value.startsWith(text)) this.textarea.value = this.textarea.value.slice(text.length);
      saveDraft(this.textarea.value);
    } catch (error) {
      setChildren(this.#errorElement, renderError(error));
    }
  }
}

/** @param {string} text */
function saveDraft(text) {
  if (getParam("run")) sessionStorage.setItem(`draft ${getParam("run")}`, text);
}
