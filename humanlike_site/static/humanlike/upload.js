const bar = document.getElementById("progress");

async function follow() {
  // A server that is restarting will go on with the import, so the page goes on asking.
  const response = await fetch("?json").catch(() => null);
  if (response?.redirected || response?.status === 404) return location.reload();
  if (response?.ok) {
    const { state, percent } = await response.json();
    if (state !== "running") return location.reload();
    if (percent) bar.value = percent;
  }
  setTimeout(follow, 400);
}

follow();
