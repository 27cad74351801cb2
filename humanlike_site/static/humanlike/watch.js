// The frame holds the real admin page, as the watcher is allowed to see it, with the agent's draft typed in.
const frame = document.getElementById("followed");
const controls = document.getElementById("controls");
let tab;
let page = "";
let taken = false;

function controlsOf(id) {
  const doc = frame.contentDocument;
  const [kind, rest] = [id.split("-")[0], CSS.escape(id.slice(id.indexOf("-") + 1))];
  const selector = {
    field: `[name="${rest}"], [name="${rest}_0"], [name="${rest}_1"]`,
    select: `[name="_selected_action"][value="${rest}"]`,
    row: `[name="_selected_action"][value="${rest}"]`,
    search: '[name="q"]',
    action: '[name="action"]',
    save: '[name="_save"]',
  }[kind];
  return selector ? [...doc.querySelectorAll(selector)] : [];
}

function fill(control, { value, label, form }) {
  if (control.type === "checkbox") control.checked = Array.isArray(value) ? value.includes(control.value) : value;
  else if (control.tagName !== "SELECT") control.value = form[control.name]?.[0] ?? value;
  else if (Array.isArray(value)) for (const option of control.options) option.selected = value.includes(option.value);
  else if (control.value !== value) {
    // A searchable list holds only the option that was chosen.
    if (![...control.options].some((option) => option.value === value)) control.add(new Option(label, value));
    control.value = value;
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

function mirror() {
  const doc = frame.contentDocument;
  if (!tab || taken || doc.readyState !== "complete") return;
  for (const [id, entry] of Object.entries(tab.draft)) for (const control of controlsOf(id)) fill(control, entry);
  for (const input of doc.querySelectorAll('[name="_opened"]')) input.value = tab.opened;
  const [focused] = controlsOf(tab.focus);
  if (focused?.classList.contains("hl-focus")) return;
  doc.querySelector(".hl-focus")?.classList.remove("hl-focus");
  focused?.classList.add("hl-focus");
  focused?.scrollIntoView({ block: "nearest" });
}

function show(state) {
  tab = state;
  controls.querySelector("[value=pause]").hidden = tab.paused;
  controls.querySelector("[value=resume]").hidden = !tab.paused;
  const line = (className, textContent) => Object.assign(document.createElement("li"), { className, textContent });
  document.getElementById("actions").replaceChildren(
    ...Object.values(tab.errors).flat().map((error) => line("hl-item hl-bad", error)),
    ...tab.actions.toReversed().map((action) => line("hl-item", `${action.type} ${action.target} ${action.payload}`)),
  );
  if (!taken && page !== (page = JSON.stringify(tab.page))) frame.contentWindow.location.replace(tab.url);
  mirror();
}

async function follow() {
  try {
    if (!document.hidden) show(await (await fetch("?json")).json());
  } finally {
    setTimeout(follow, 250);
  }
}

controls.addEventListener("submit", async (event) => {
  event.preventDefault();
  const action = event.submitter.value;
  show(await (await fetch("", { method: "POST", body: new FormData(controls, event.submitter) })).json());
  if (action === "pause") return;
  taken = action === "take";
  frame.inert = document.getElementById("taken").hidden = !taken;
  if (!taken) page = "";
});

frame.addEventListener("load", mirror);
follow();
