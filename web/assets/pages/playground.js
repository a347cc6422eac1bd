// Playground page: chat with an agent and call its tools manually.

import { api, encodePath } from "../lib/api.js";
import { caller } from "../lib/caller.js";
import { h, renderIcon } from "../lib/dom.js";
import { getParam, setParams } from "../lib/url.js";
import { Chat } from "../playground/chat.js";
import { Composer } from "../playground/composer.js";
import { openManualCallDialog } from "../playground/manual-call.js";
import { SetupPanel } from "../playground/setup.js";
import { saveAsScenario } from "../run/actions.js";
import { subscribeToRun } from "../run/subscription.js";
import { renderEmptyState } from "../ui/components.js";
import { renderButton } from "../ui/controls.js";
import { mountPage, renderHeading } from "../ui/page.js";

const setup = new SetupPanel();
const chat = new Chat(() => refreshTrace());
const composer = new Composer({
  sendMessage: (text) => postToRun("messages", { text, background: true }),
  cancelTurn: () => api.post(encodePath`/api/runs/${getParam("run")}/cancel`).then(refreshTrace),
  openCallDialog: () => openManualCallDialog(setup.tools, (call) => postToRun("calls", call)),
});
const runActions = h("div.row", { hidden: true });
let refreshTrace = async () => {};

mountPage(async () => {
  if (!caller.canEdit) return [renderHeading("Playground"), renderRoleNotice()];
  await setup.loadOptions();
  if (getParam("run")) await watchRun(getParam("run"));
  const newConversationLink = h("a.button", { href: "/playground" }, renderIcon("plus"), "New conversation");
  return [
    renderHeading("Playground", { actions: [runActions, newConversationLink] }),
    h("div.split.playground", h("div.conversation", chat.element, composer.element), setup.element),
  ];
});

/**
 * Posts `body` to the run's `route`, and starts the run first if there is none.
 * @param {string} route
 * @param {object} body
 */
async function postToRun(route, body) {
  if (!getParam("run")) await watchRun(await setup.startRun());
  await setup.applyChanges(getParam("run"));
  await api.post(encodePath`/api/runs/${getParam("run")}/${route}`, body);
  await refreshTrace();
}

/** @param {string} id */
async function watchRun(id) {
  refreshTrace = await subscribeToRun(id, (trace) => {
    setup.loadRunSettings(trace.scenario);
    chat.showTrace(trace);
    composer.showTrace(trace);
  });
  setParams({ run: id });
  runActions.append(
    h("a.button", { href: encodePath`/runs/${id}` }, "Trace"),
    renderButton("Save as scenario", () => saveAsScenario(id)),
  );
  runActions.hidden = false;
}

function renderRoleNotice() {
  const inboxLink = h("a.button.primary", { href: "/inbox" }, "Open the inbox");
  return renderEmptyState(
    "playground",
    "This takes the role contributor",
    "As a reviewer, you read runs and answer stops.",
    inboxLink,
  );
}
