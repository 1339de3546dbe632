import { enableActions } from "./actions.js";
import { keepCurrent } from "./live.js";
import { base, element, Refusal, reporting, showKey, token } from "./page.js";

enableActions("console/");
// The Hosts table must not change while it is judged, and reading it is activity.
if (document.querySelector("main .live")) keepCurrent();

// A member's session is the whole site's, and ends at its root.
document.getElementById("sign-out").onclick = reporting(async ({ currentTarget }) => {
  const response = await fetch(currentTarget.dataset.path, { method: "POST", headers: { "X-CSRF-Token": token } });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  location.reload();
});

document.addEventListener("done", ({ detail }) => {
  if (detail?.key) showKey(detail);
  if (!detail?.made) return;
  const notice = document.getElementById("made");
  const links = detail.made.map((name) => element("a", { href: `${base}/../${name}/console`, textContent: name }));
  notice.querySelector("p span").replaceChildren(...links.flatMap((link) => [", ", link]).slice(1));
  notice.hidden = false;
});
