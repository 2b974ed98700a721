// Keeps the parts marked data-live up to date, and fills those marked data-from from another page.
const PAUSE_MS = 3000;
const served = new WeakMap();

async function update(url, parts) {
  const response = await fetch(url, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(60000) });
  if (response.redirected) return location.reload(); // Signed out.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.getElementById("error")?.textContent ?? response.statusText);
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    // A part that has not changed is left alone, with its focus and its selected text.
    if (!fresh || fresh.innerHTML === (served.get(part) ?? part.innerHTML)) continue;
    served.set(part, fresh.innerHTML);
    const scrolled = [...part.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
    part.replaceChildren(...fresh.childNodes);
    part.querySelectorAll(".scroll").forEach((each, n) => (each.scrollLeft = scrolled[n] ?? 0));
  }
}

const pause = () => new Promise((done) => setTimeout(done, PAUSE_MS));

// Old figures must never pass for live ones, so a failure is shown until an update succeeds.
async function follow(url, parts, showIn) {
  const warning = Object.assign(document.createElement("p"), { className: "note stale", role: "alert" });
  for (let since = new Date(); ; await pause()) {
    if (document.hidden) continue;
    try {
      await update(url, parts);
      since = new Date();
      warning.remove();
    } catch (error) {
      const why = error.name === "Error" ? error.message : "fcc serve does not answer";
      warning.textContent = `Not updated since ${since.toLocaleTimeString()}: ${why}.`;
      showIn.prepend(warning);
    }
  }
}

const live = document.querySelectorAll("[data-live]");
if (live.length) pause().then(() => follow(location.href, live, document.querySelector("main")));
for (const part of document.querySelectorAll("[data-from]")) follow(part.dataset.from, [part], part);
