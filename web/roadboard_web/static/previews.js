// Asks before an action whose consequences go beyond what its button says. The site words them.

const withQuery = (url, query) => `${url}${url.includes("?") ? "&" : "?"}${new URLSearchParams(query)}`;

async function previewOf(url, send) {
  try {
    return (await send(withQuery(url, { dry_run: true }))).response;
  } catch (error) {
    // A route that changes no leaderboard has no preview, so there is only the question.
    if (error.errors?.some(({ field }) => field === "dry_run")) return { digest: "none" };
    throw error;
  }
}

// `send` makes the request to an address. Gives its answer, or null if the person cancels.
// `question` is asked in any case.
export async function sendIfConfirmed(url, send, question) {
  let preview = question ? await previewOf(url, send) : null;
  let opening = [];
  for (;;) {
    if (preview) {
      const sentences = preview.digest === "none" ? [] : preview.consequences.map(({ text }) => text);
      if (!confirm([...opening, ...sentences, question || "Go ahead?"].join("\n\n"))) return null;
      opening = ["The consequences have changed in the meantime, so nothing was done."];
    }
    try {
      return await send(withQuery(url, { confirm: preview?.digest ?? "none" }));
    } catch (error) {
      if (!error.preview) throw error;
      preview = error.preview;
    }
  }
}
