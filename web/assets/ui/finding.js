// Renders a finding from `mockwright check`.

import { h } from "../lib/dom.js";
import { renderMessage, renderNotice } from "./components.js";

/** @param {Api.Finding} finding */
export const renderFinding = ({ severity, line, message: text, fix }) =>
  renderNotice(
    severity === "error" ? "bad" : "warn",
    h("p.verbatim", line && h("strong", `Line ${line}: `), renderMessage(text)),
    fix && h("p", renderMessage(fix)),
  );
