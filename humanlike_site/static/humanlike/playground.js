const form = document.getElementById("playground");
const chat = document.getElementById("chat");
const context = document.getElementById("context");
const problem = document.getElementById("problem");
let shown = "";

// The server draws both panes, so users' text is escaped in one place.
async function part(name) {
  const response = await fetch(`?part=${name}`);
  if (!response.ok || response.redirected) throw new Error(`${response.status} ${response.statusText}`);
  return response.text();
}

async function refresh() {
  const html = await part("chat");
  if (html === shown) return;
  chat.innerHTML = shown = html;
  chat.scrollTop = chat.scrollHeight;
  context.innerHTML = await part("context");
}

async function follow() {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    problem.textContent = error.message;
  }
  setTimeout(follow, document.getElementById("typing") ? 100 : 700);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new FormData(form, event.submitter);
  const response = await fetch("", { method: "POST", body, redirect: "manual" }).catch(() => null);
  // Anything but a redirect is a refusal, which the page itself explains best.
  if (response?.type !== "opaqueredirect") {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "do", value: body.get("do") }));
    return form.submit();
  }
  if (["say", "reply"].includes(body.get("do"))) form.elements.text.value = "";
  problem.textContent = "";
  form.elements.text.focus();
  await refresh();
});

form.elements.text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit(form.querySelector("button"));
});

follow();
