// A browser may keep a whole page alive for Back, even under no-store. This one is emptied and asked for again.

addEventListener("pagehide", ({ persisted }) => {
  if (!persisted) return;
  document.title = document.querySelector("[name=application-name]").content;
  document.body.replaceChildren();
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
