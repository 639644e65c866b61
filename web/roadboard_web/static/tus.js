// A tus 1.0 client. The server keeps the state, so an upload also outlives this page.

import { ApiError, pause, request } from "./api.js";

const REQUEST_BYTES = 32 * 2 ** 20;
const STALL_MS = 120_000;

const base64 = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
const fingerprintOf = (file) => `${file.size} ${file.lastModified} ${file.name}`;
const mayPass = ({ status }) => status === 0 || status === 408 || status === 409 || (status >= 500 && status !== 507);

export async function findUnfinished(splitUrl, file) {
  const { uploads } = (await request("GET", `${splitUrl}/uploads`)).response;
  return uploads.find((upload) => upload.metadata.fingerprint === fingerprintOf(file));
}

// The id of the earlier upload, or else of a new one.
export async function begin(splitUrl, file, details, earlier) {
  if (earlier) {
    if (earlier.offset < earlier.size) await request("POST", `/api/v1/uploads/${earlier.id}/amend`, { json: { details } });
    return earlier.id;
  }
  const metadata = Object.entries({ ...details, filename: file.name, fingerprint: fingerprintOf(file) });
  const headers = { "Upload-Length": file.size, "Upload-Metadata": metadata.map(([key, value]) => `${key} ${base64(value)}`).join() };
  return (await request("POST", `${splitUrl}/uploads`, { headers })).getResponseHeader("Location").split("/").pop();
}

// Returns once the upload has become a submission.
export async function sendRest(id, file, { onProgress, onTrouble, signal }) {
  const url = `/api/v1/uploads/${id}`;
  const offsetIn = (answer) => Number(answer.getResponseHeader("Upload-Offset"));
  let offset = null;
  let failures = 0;
  while (offset !== file.size) {
    try {
      if (offset === null) {
        offset = offsetIn(await request("HEAD", url, { signal, stallMs: STALL_MS }));
        continue;
      }
      const start = offset;
      const headers = { "Content-Type": "application/offset+octet-stream", "Upload-Offset": start };
      const body = file.slice(start, start + REQUEST_BYTES);
      const report = ({ loaded }) => onProgress(start + loaded);
      offset = offsetIn(await request("PATCH", url, { headers, body, signal, stallMs: STALL_MS, onProgress: report }));
      failures = 0;
    } catch (error) {
      if (error.status === 404 || error.status === 410) {
        const upload = (await request("GET", url)).response; // An answer to HEAD has no words.
        if (upload.submission_id) return;
        throw new ApiError(upload.refusal ?? error.message, error.status);
      }
      if (!mayPass(error)) throw error;
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error("The file has been changed or removed since you chose it. Choose it again.");
      });
      onTrouble();
      offset = null;
      await pause(Math.min(15_000, 250 * 2 ** failures++));
    }
  }
}
