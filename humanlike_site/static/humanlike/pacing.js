const section = document.getElementById("pacing");
const form = section.closest("form");
const paced = document.getElementById("paced");
let timer;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

async function preview() {
  const body = new FormData(form);
  body.set("sample", document.getElementById("sample").value);
  const { chunks, error } = await (await fetch(section.dataset.url, { method: "POST", body })).json();
  paced.replaceChildren(element("p", "hl-bad", error ?? ""));
  for (const chunk of chunks) {
    const bubble = paced.appendChild(element("div", "hl-bubble hl-character"));
    bubble.append(element("small", "", `+${(chunk.delay_ms / 1000).toFixed(1)} s`), element("p", "", chunk.text));
  }
}

for (const type of ["input", "change"]) {
  form.addEventListener(type, () => {
    clearTimeout(timer);
    timer = setTimeout(preview, 200);
  });
}
preview();
