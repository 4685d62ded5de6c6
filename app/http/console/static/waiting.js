// Waiting for an answer whose model may have to be learned first.

import { fetchAnswer } from "./answer.js";
import { markedVariables } from "./lexer.js";
import { modelCards } from "./server.js";

const POLL_MS = 500;

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_MS));

/** Asks again for as long as the server says that the model is learning, and reports such models' cards meanwhile. */
export async function awaitAnswer(fields, signal, onLearning) {
  let waiting = true;
  let awaited = null;

  async function watch() {
    for (await pause(); waiting; await pause()) {
      const cards = await modelCards({ quiet: true, signal }).catch(() => []);
      // A model that has a version answers while it learns the next.
      const holdsUp = ({ name, state, version }) => state === "learning" && (version === null || name === awaited);
      if (waiting && cards.some(holdsUp)) onLearning(cards.filter(holdsUp));
    }
  }

  if (markedVariables(fields.query).length) watch();
  try {
    for (; ; await pause()) {
      try {
        return await fetchAnswer(fields, signal);
      } catch (problem) {
        if (!problem.model) throw problem;
        awaited = problem.model.name;
        onLearning([problem.model]);
      }
    }
  } finally {
    waiting = false;
  }
}
