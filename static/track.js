// The player for whole tracks. A new page ends any sound, so it takes up where the last one was.
(() => {
  const bar = document.getElementById("whole");
  const saved = {
    get() {
      try { return JSON.parse(sessionStorage.getItem("playing")); } catch { return null; }
    },
    set(cue) {
      try { sessionStorage.setItem("playing", JSON.stringify(cue)); } catch { /* It plays on this page alone. */ }
    },
  };
  if (!bar) return saved.set(null); // Nobody is logged in.
  const [link, audio, playOn, status] = ["a", "audio", "[value=on]", "[role=status]"].map((each) => bar.querySelector(each));
  let current = null; // What is loaded.
  let offer = null; // The track of the clip that was last played.
  let clipAudio = null;
  let presses = 0;
  let playing = false; // What the member wants. A browser also pauses a page as it leaves it.
  let away = false;

  function show(cue) {
    bar.hidden = !cue;
    if (!cue) return;
    Object.assign(link, { href: cue.page, textContent: cue.title });
    audio.hidden = cue !== current;
    playOn.hidden = cue === current;
    status.textContent = "";
  }

  function load({ whole, page, title, at }, wanted = true) {
    presses += 1;
    playing = wanted;
    if (current?.whole === whole && audio.readyState) audio.currentTime = at;
    else Object.assign(audio, { preload: "metadata", src: `${whole}#t=${at}` });
    show((current = { whole, page, title, at }));
    if (playing) play();
    else audio.pause();
  }

  // A browser may want a press on each page, as it does on one that Back loads afresh.
  function play() {
    audio.play().catch(({ name }) => {
      if (name === "NotAllowedError") status.textContent = "Your browser paused the sound. It goes on at your next press.";
    });
  }

  function goOn({ target }) {
    if (current && playing && audio.paused && !target.closest(".whole, [data-audio], [data-whole]")) play();
  }

  function remember() {
    const at = audio.readyState ? audio.currentTime : current?.at;
    saved.set(current && { ...current, at, playing });
  }

  function restore() {
    const cue = saved.get();
    if (cue) load(cue, cue.playing);
    else close();
  }

  function close() {
    audio.pause();
    show((current = null));
  }

  async function offerTrackOf(button) {
    const press = (presses += 1);
    const reply = await fetch(`${bar.dataset.lookup}?clip=${button.dataset.clip}`).catch(() => null);
    const cue = reply?.status === 200 && !reply.redirected ? await reply.json() : null;
    if (press === presses) show((offer = cue) ?? current);
  }

  document.addEventListener("click", (event) => {
    const clip = event.target.closest("[data-clip]");
    const button = event.target.closest("[data-whole]");
    if (clip && bar.dataset.lookup) offerTrackOf(clip);
    if (!button) return;
    const { left, width } = button.getBoundingClientRect();
    // On a waveform, a pointer chooses the time. The keyboard starts from the beginning.
    const share = button.dataset.length && event.detail ? (event.clientX - left) / width : 0;
    load({ ...button.dataset, at: +button.dataset.at + Math.max(0, share) * (button.dataset.length ?? 0) });
  });
  playOn.addEventListener("click", () => {
    load({ ...offer, at: offer.at + (clipAudio?.currentTime ?? 0) });
    audio.focus();
  });
  bar.querySelector("[value=close]").addEventListener("click", () => {
    close();
    remember();
  });

  audio.addEventListener("play", () => document.dispatchEvent(new CustomEvent("sounding", { detail: audio })));
  document.addEventListener("sounding", ({ detail }) => {
    if (detail === audio) return;
    clipAudio = detail;
    playing = false;
    audio.pause();
  });
  audio.addEventListener("timeupdate", () => {
    for (const wave of document.querySelectorAll("[data-length]")) {
      wave.style.setProperty("--played", wave.dataset.whole === current?.whole ? audio.currentTime / wave.dataset.length : 0);
    }
  });
  audio.addEventListener("error", () => {
    status.textContent = "This track does not play here. It may have been removed.";
    current = null;
  });
  // All the time, since a page that Back brings back can wake before this one hears that it has gone.
  for (const name of ["play", "pause", "timeupdate"]) {
    audio.addEventListener(name, () => {
      if (away) return;
      if (name !== "timeupdate") playing = !audio.paused;
      if (name === "play") status.textContent = "";
      remember();
    });
  }
  for (const name of ["click", "keydown"]) document.addEventListener(name, goOn);
  addEventListener("pagehide", () => {
    remember();
    away = true;
  });
  addEventListener("pageshow", (event) => {
    away = false;
    if (event.persisted) restore();
  });
  restore();
})();
