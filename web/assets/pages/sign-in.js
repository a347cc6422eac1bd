// Sign-in page. It stays on the requested URL and keeps the token out of the browser history.

import { encodePath } from "../lib/api.js";
import { getElement } from "../lib/dom.js";

const form = /** @type {HTMLFormElement} */ (getElement("form"));

const errorAlert = getElement("[role=alert]");
// A valid sign-in link redirects, so being on `/sign-in` means that its token was rejected.
const isSignInLink = location.pathname === "/sign-in";
errorAlert.hidden = !isSignInLink;

form.onsubmit = async (event) => {
  event.preventDefault();
  const inputValue = `${new FormData(form).get("token")}`.trim();
  const token = URL.parse(inputValue)?.searchParams.get("token") ?? inputValue;
  const response = await fetch(encodePath`/sign-in?token=${token}`, { redirect: "manual" });
  if (response.type !== "opaqueredirect") errorAlert.hidden = false;
  else if (isSignInLink) location.replace("/");
  else location.reload();
};
