// Keeping files through a reload. The browser's database outlives the tab, so they are encrypted there
// with a key that only the tab's session holds: once the tab is closed, nobody can read them.

const CHUNK_BYTES = 2 ** 25;
const STALE_MILLISECONDS = 24 * 3600 * 1000;
const STORE = "files";

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const randomBytes = (count) => crypto.getRandomValues(new Uint8Array(count));
const asKey = (bytes) => crypto.subtle.importKey("raw", Uint8Array.from(bytes), "AES-GCM", false, ["encrypt", "decrypt"]);

async function inStore(act) {
  const opening = indexedDB.open("deltarad-serve");
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  const database = await settled(opening);
  const transaction = database.transaction(STORE, "readwrite");
  const request = act(transaction.objectStore(STORE));
  await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
  database.close();
  return request.result;
}

/** Stores a file, and gives the ticket that fetches it again. Ids begin with the time, so they sort by age. */
export async function keep(file) {
  const ticket = { id: [Date.now(), crypto.randomUUID()], name: file.name, secret: [...randomBytes(32)] };
  const key = await asKey(ticket.secret);
  const chunks = [];
  for (let start = 0; start < file.size; start += CHUNK_BYTES) {
    const iv = randomBytes(12);
    const plain = await file.slice(start, start + CHUNK_BYTES).arrayBuffer();
    chunks.push({ iv, sealed: new Blob([await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plain)]) });
  }
  await inStore((store) => store.put(chunks, ticket.id));
  return ticket;
}

/** The file, or undefined if it is no longer there. */
export async function fetchKept({ id, name, secret }) {
  const chunks = await inStore((store) => store.get(id));
  if (!chunks) return undefined;
  const key = await asKey(secret);
  const parts = [];
  for (const { iv, sealed } of chunks) {
    parts.push(new Blob([await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, await sealed.arrayBuffer())]));
  }
  return new File(parts, name);
}

export const discard = ({ id }) => inStore((store) => store.delete(id));

/** Frees the space that closed tabs left. */
export const discardStale = () =>
  inStore((store) => store.delete(IDBKeyRange.upperBound([Date.now() - STALE_MILLISECONDS])));
