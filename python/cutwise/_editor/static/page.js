// The editor as a page of `cutwise edit`. The address is relative, and so has the token.

import { mount } from "./editor.js";

async function send(request) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
    // An edit that is on its way outlasts the tab.
    keepalive: request.type === "edit",
  };
  const response = await fetch("requests", options).catch(() => {
    throw new Error("The editor has stopped. Every edit in the list below was saved.");
  });
  if (!response.ok) throw new Error(`The request failed: ${await response.text()}`);
  return response.json();
}

mount(document.querySelector("main"), send);
