// The server's token. It is asked for at first need, kept for the tab's life, and only ever sent in a header.

import { ask } from "./dialogs.js";
import { byId } from "./dom.js";

const KEY = "withprob-token";
let asking = null;

export const token = () => sessionStorage.getItem(KEY);

/** Whether there is another token to try than the one that was refused. Requests at one time share one question. */
export async function renewToken(refused) {
  if (token() && token() !== refused) return true;
  asking ??= askForToken(refused).finally(() => (asking = null));
  return asking;
}

async function askForToken(refused) {
  keep(null);
  byId("token-refused").hidden = !refused;
  const given = await ask(byId("token-dialog"));
  if (given) keep(byId("token").value.trim());
  byId("token").value = "";
  return given;
}

function keep(value) {
  if (value) sessionStorage.setItem(KEY, value);
  else sessionStorage.removeItem(KEY);
  byId("forget-token").hidden = !value;
}

keep(token());
byId("forget-token").addEventListener("click", () => keep(null));
