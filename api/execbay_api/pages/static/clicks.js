// A click counts only for the button that it was aimed at.

// About as long as it takes to see a change and to stop a hand that is on its way.
const SETTLING_MS = 500;

// The first half of a double click may have put another button under the pointer.
function dropRepeat(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
addEventListener("click", dropRepeat, { capture: true });

// An animation leaves the markup as it is, which a refresh compares.
export function settle(button, duration = SETTLING_MS) {
  button.animate({ pointerEvents: ["none", "none"], opacity: [0.5, 0.5] }, duration);
}

// A pointer that has just moved among the rows, or an open menu, is on its way to a click.
const AIMING_MS = 1500;
let aimedAt = -Infinity;
addEventListener("pointermove", ({ target }) => (aimedAt = target.closest?.(".live") ? performance.now() : -Infinity));
export const isAiming = () => performance.now() - aimedAt < AIMING_MS || Boolean(document.querySelector(".live .menu[open]"));

const actingButtons = () => [...document.querySelectorAll("button[data-post], td > * > button[data-act]")].filter((button) => button.checkVisibility());
const actionOf = (button) => `${Object.values(button.dataset)} ${button.closest("tr")?.id}`;
const placeOf = (button) => `${actionOf(button)} ${Math.round(button.getBoundingClientRect().top)}`;
const settledAt = new Map();

// Makes a change to the page. A button that acts at once, and that this moves or adds, has to settle.
export function rearranging(change) {
  const before = new Set(actingButtons().map(placeOf));
  change();
  const now = performance.now();
  for (const [action, time] of settledAt) if (time <= now) settledAt.delete(action);
  for (const button of actingButtons()) {
    const action = actionOf(button);
    if (!before.has(placeOf(button))) settledAt.set(action, now + SETTLING_MS);
    if (settledAt.has(action)) settle(button, settledAt.get(action) - now);
  }
}
