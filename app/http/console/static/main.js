// The fragment chooses the page.

import { byId } from "./dom.js";
import { closeModelsPage, openModelsPage } from "./models-page.js";
import { followLink, survey } from "./query-page.js";
import "./theme.js";

function route() {
  const chosen = location.hash === "#models" ? "models" : "query";
  for (const name of ["query", "models"]) {
    byId(`${name}-page`).hidden = name !== chosen;
    byId(`to-${name}`).ariaCurrent = name === chosen ? "page" : null;
  }
  if (chosen === "models") {
    openModelsPage();
  } else {
    closeModelsPage();
    followLink();
  }
  survey();
}

addEventListener("hashchange", route);
route();
