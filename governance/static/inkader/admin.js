// Keyboard shortcuts. An element with data-key="r" is pressed, or focused if it takes text, when
// that key is typed outside a field; data-key="ctrl+enter" works inside fields too, except
// those within [data-own-keys]: in the box for a rejection, it must not send the mail.
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.repeat) return;
  const withCtrl = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("input, textarea, select");
  if (typing && event.key === "Escape") return event.target.blur();
  if (typing && !withCtrl) return;
  if (withCtrl && event.target.closest("[data-own-keys]")) return;
  const key = (withCtrl ? "ctrl+" : "") + event.key.toLowerCase();
  const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!element) return;
  event.preventDefault();
  element.closest("details")?.setAttribute("open", "");
  if (element.matches("input, textarea, select")) element.focus();
  else element.click();
});

// A second click would replace the answer to the first with "already decided".
const DOUBLE_CLICK_MS = 1500;
const submitted = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.timeStamp - submitted.get(event.target) < DOUBLE_CLICK_MS) event.preventDefault();
  else submitted.set(event.target, event.timeStamp);
});

// Unfold's script writes a chosen file's name into the nearest text field, which only its own file
// widget has for that. Our file inputs keep the event from it.
document.addEventListener(
  "change",
  (event) => event.target.matches(".ink input[type=file]") && event.stopPropagation(),
  { capture: true },
);

// The text of a part of a page; nothing if the server is away or wants a new sign-in.
async function part(url, options) {
  const response = await fetch(url, { redirect: "error", ...options }).catch(() => null);
  return response?.ok ? response.text() : null;
}

const behaviours = {
  // Fills the element from this address.
  async load(element, url) {
    element.innerHTML = (await part(url)) ?? "";
  },
  // Posts the form to this address while it is typed in; the answer goes in [data-checked].
  check(form, url) {
    let timer;
    form.addEventListener("input", () => {
      clearTimeout(timer);
      const mine = (timer = setTimeout(async () => {
        const body = new FormData(form);
        body.delete("upload"); // files are sent once, with a button
        const html = await part(url, { method: "POST", body });
        if (html && mine === timer) form.querySelector("[data-checked]").innerHTML = html;
      }, 400));
    });
  },
  // A press is lost if the sign-in has ended, so this tab keeps what the card's form held.
  // The owner names the person and the card, since someone else may sign in next.
  keep(form, owner) {
    form.addEventListener("submit", () => {
      const sent = new URLSearchParams(new FormData(form)).toString();
      sessionStorage.pressed = JSON.stringify({ owner, sent });
    });
  },
  // Puts that back in the form or, if the card has changed since, shows the text in this box.
  restore(box, owner) {
    const pressed = JSON.parse(sessionStorage.pressed ?? "{}");
    if (pressed.owner !== owner) return;
    document.getElementById("restored").hidden = false;
    const sent = new URLSearchParams(pressed.sent);
    const form = document.querySelector("form[data-keep]");
    if (form?.elements.version.value !== sent.get("version")) {
      const texts = ["body", "reason", "note"].map((name) => sent.get(name)).filter(Boolean);
      box.querySelector(".quote").textContent = texts.join("\n\n");
      box.hidden = !texts.length;
      return;
    }
    for (const field of form.elements) {
      const values = sent.getAll(field.name);
      if (field.type === "checkbox") field.checked = values.includes(field.value);
      else if (values.length && field.matches(":not([type=hidden], [type=file], button)")) {
        field.value = values[0];
      }
    }
    form.dispatchEvent(new Event("input"));
  },
  // The first page that anyone sees signed in ends the keeping, so this must follow `restore`.
  forget: () => sessionStorage.removeItem("pressed"),
  // Reloads the page after this many seconds, unless the reader has unfolded or is typing something.
  refresh(_element, seconds) {
    const asLoaded = new Set(document.querySelectorAll(".ink details[open]"));
    const inUse = ".ink details[open], .ink :is(input, textarea):focus";
    const busy = () => [...document.querySelectorAll(inUse)].some((each) => !asLoaded.has(each));
    const timer = setInterval(() => {
      if (busy() || document.hidden) return;
      clearInterval(timer);
      location.reload();
    }, seconds * 1000);
  },
  // Counts these seconds down, then takes its form away.
  countdown(element, seconds) {
    if (seconds <= 0) return;
    const end = Date.now() + seconds * 1000;
    const timer = setInterval(() => {
      const left = Math.ceil((end - Date.now()) / 1000);
      element.textContent = `${left} s`;
      if (left > 0) return;
      clearInterval(timer);
      element.closest("form").remove();
    }, 250);
  },
  print: (button) => button.addEventListener("click", () => print()),
  // Enter in this field presses the button with this value, and not the form's first.
  enter(field, value) {
    field.addEventListener("keydown", (event) => {
      if (event.key === "Enter") field.form.querySelector(`button[value="${value}"]`).click();
    });
  },
  follow: (link) => link.click(),
};
document.addEventListener("DOMContentLoaded", () => {
  for (const [name, start] of Object.entries(behaviours)) {
    for (const element of document.querySelectorAll(`.ink [data-${name}]`)) {
      start(element, element.dataset[name]);
    }
  }
});
