// The reader's choices. They live in the address, so a link opens the page as its sender saw it.

const PRISTINE = document.documentElement.cloneNode(true); // for a copy that is to be sent as a file
parsed.then(() => PRISTINE.querySelector("body").append($("plotly").cloneNode(true)));
const addressed = () => new URLSearchParams(location.hash.slice(1) || document.documentElement.dataset.choices);
let choices = addressed();

/** The choice under `key` if it is among `offered`, and otherwise `usual`. */
const chosen = (key, offered, usual = offered[0]) => offered.find((each) => `${each}` === choices.get(key)) ?? usual;

/** Put changes in the address. A null returns to the usual choice. */
function remember(changes) {
  for (const [key, value] of Object.entries(changes)) value === null ? choices.delete(key) : choices.set(key, value);
  history.replaceState(null, "", `#${choices}`);
}

/** Remember changes and redraw. That replaces controls, so the keyboard goes to the one that takes the old one's place. */
async function choose(changes, redraw = showPage) {
  const control = document.activeElement;
  const home = control.closest("[id]");
  const siblings = () => [...home.querySelectorAll(control.tagName)];
  const place = home && siblings().indexOf(control);
  const refocus = () =>
    home && document.activeElement === document.body && siblings()[place]?.focus({ preventScroll: true });
  remember(changes);
  const drawn = redraw();
  refocus();
  await drawn;
  refocus();
}

addEventListener("hashchange", () => ((choices = addressed()), showPage()));
