// Sends the chosen files one request each, then the form. So an upload shows its progress, keeps
// each file's path, has no limit on their number, and goes on from where it broke off.
(() => {
  const form = document.getElementById("upload");
  const pickers = [...form.querySelectorAll("[type=file]")];
  const button = form.querySelector("button");
  const bar = form.querySelector("progress");
  const status = document.getElementById("status");
  const extensions = pickers[0].accept.split(",");
  const sent = new WeakSet();

  const nameOf = (file) => file.webkitRelativePath.split("/").slice(1).join("/") || file.name;
  const isMusic = ({ name }) => extensions.some((end) => name.toLowerCase().endsWith(end));
  const chosen = () => pickers.flatMap((picker) => [...picker.files]).filter(isMusic);

  function say(text, { bad = false } = {}) {
    status.textContent = text;
    status.className = bad ? "notice bad" : "muted";
  }

  // Logging in again, in another tab, changes the token.
  async function renewToken() {
    const text = await (await fetch(location.href)).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    const token = page.querySelector("#upload [name=csrfmiddlewaretoken]");
    if (token) form.elements.csrfmiddlewaretoken.value = token.value;
  }

  async function send(file) {
    const body = new FormData();
    for (const name of ["csrfmiddlewaretoken", "upload"]) body.set(name, form.elements[name].value);
    body.set("name", nameOf(file));
    body.set("top", file.webkitRelativePath.split("/")[0]);
    body.set("file", file);
    const response = await fetch(form.dataset.send, { method: "POST", body });
    if (response.redirected) throw new Error("you were logged out. Log in again in another tab first");
    if (response.status === 403) throw new Error("the collection was archived, or your role or login changed");
    if (response.status === 413) throw new Error("it is larger than the server accepts");
    if (response.status === 507) throw new Error("the server's disk is full");
    if (response.status !== 204) throw new Error(`the server answered ${response.status}`);
    sent.add(file);
  }

  form.addEventListener("change", () => {
    const { length } = chosen();
    say(`${length.toLocaleString()} audio file${length === 1 ? "" : "s"} chosen.`);
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const files = chosen();
    button.disabled = true;
    Object.assign(bar, { hidden: false, max: files.length || 1, value: 0 });
    await renewToken().catch(() => {}); // If the server is away, sending will say so.
    for (const file of files) {
      say(`Sending ${bar.value + 1} of ${files.length}: ${nameOf(file)}`);
      try {
        if (!sent.has(file)) await send(file);
      } catch (error) {
        say(`${nameOf(file)} was not sent: ${error.message}. Press the button to go on.`, { bad: true });
        button.disabled = false;
        return;
      }
      bar.value += 1;
    }
    for (const picker of pickers) picker.value = "";
    form.submit();
    button.disabled = false;
  });
})();
