// Keeps the parts marked data-live up to date, and fills those marked data-from from another page.
// A part may set its own pace in seconds, with data-every.
const EVERY_SECONDS = 3;
const SLOW_MS = 8000;
const served = new WeakMap();

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const stateOf = (page) => page.querySelector("[data-state]")?.dataset.state;

async function update(url, parts) {
  const response = await fetch(url, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(60000) });
  if (response.redirected) return location.reload(); // Signed out.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.getElementById("error")?.textContent ?? response.statusText);
  // A message such as "Paused." goes once the state that it told of has changed.
  if (stateOf(page) && stateOf(page) !== stateOf(document)) document.getElementById("notice")?.remove();
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    // A part that has not changed is left alone, with its selected text.
    if (!fresh || fresh.innerHTML === (served.get(part) ?? part.innerHTML)) continue;
    served.set(part, fresh.innerHTML);
    replace(part, fresh);
  }
}

// Replaces a part's content, and keeps what the reader had scrolled, opened or focused in it.
function replace(part, fresh) {
  const all = (selector) => [...part.querySelectorAll(selector)];
  const identity = (each) => each.getAttribute("href") ?? each.textContent;
  const scrolled = all(".scroll, .hours").map((each) => each.scrollLeft);
  const opened = all("details[open]").map((each) => each.id);
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  all(".scroll, .hours").forEach((each, n) => (each.scrollLeft = scrolled[n] ?? 0));
  all("details[id]").forEach((each) => (each.open = opened.includes(each.id)));
  all("a, button, summary").find((each) => identity(each) === focused)?.focus({ preventScroll: true });
}

// A static file needs no database, so if one comes while a page does not, the page waits for PostgreSQL.
async function whySlow() {
  const answer = await fetch("/static/icon.svg", { signal: AbortSignal.timeout(2000) }).catch(() => null);
  return answer ? "fcc serve is still waiting for PostgreSQL" : "fcc serve does not answer";
}

// Old figures must never pass for live ones, so a failure is shown until an update succeeds.
async function follow(url, parts, showIn, isLoaded) {
  const every = 1000 * (parts[0].dataset.every ?? EVERY_SECONDS);
  const warning = Object.assign(document.createElement("p"), { className: "note stale", role: "alert" });
  let since = new Date();
  const warn = (why) => {
    warning.textContent = `Not updated since ${since.toLocaleTimeString()}: ${why}.`;
    showIn.prepend(warning);
  };
  if (isLoaded) await sleep(every);
  for (;;) {
    if (document.hidden) await new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));
    let waiting = isLoaded && !parts[0].dataset.every; // Verdicts and the standing take long even when all is well.
    const slow = setTimeout(async () => {
      const why = waiting && !warning.isConnected && (await whySlow());
      if (why && waiting) warn(why);
    }, SLOW_MS);
    try {
      await update(url, parts);
      since = new Date();
      warning.remove();
    } catch (error) {
      if (error.name === "Error") warn(error.message);
      else warn(error.name === "TimeoutError" ? await whySlow() : "fcc serve does not answer");
    }
    waiting = false;
    clearTimeout(slow);
    await sleep(warning.isConnected ? 1000 * EVERY_SECONDS : every);
  }
}

// After an outage or a sign-in interrupted a form, #unsent says whether it was stored. A reload must not say it again,
// so `stored` leaves the address. A field marked data-keep gets back what was typed in it.
const here = new URL(location);
if (document.querySelector("main > #unsent")) {
  here.searchParams.delete("stored");
  history.replaceState(null, "", here);
}
for (const field of document.querySelectorAll("[data-keep]")) {
  const key = `${field.form.action} ${field.name}`;
  if (document.getElementById("unsent")) field.value = sessionStorage.getItem(key) ?? "";
  field.form.addEventListener("submit", () => sessionStorage.setItem(key, field.value));
}

// The second click of a double click would post again, or hit the button that has taken the first one's place.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button, a.button")) event.preventDefault();
});

const live = document.querySelectorAll("[data-live]");
if (live.length) follow(here, live, document.querySelector("main"), true);
for (const part of document.querySelectorAll("[data-from]")) follow(part.dataset.from, [part], part, false);
