// Listens to the job on behalf of all its tabs, as a shared worker. A browser opens only six
// connections to one address, so a stream for each tab would keep the seventh from loading.

const EVENTS = new URL("events", import.meta.url);
/** The name of the channel on which the tabs get each `News`. */
export const CHANNEL = EVENTS.href;

const RETRY_MS = 1000;
/** A connection that is silent for so long may be dead without having been closed. */
const SILENCE_MS = 10_000;

const tabs = new BroadcastChannel(CHANNEL);
/** @type {(news: News) => void} */
const tell = (news) => tabs.postMessage(news);
/** @type {EventSource | undefined} */
let events;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

/** @param {number} ms */
function connectIn(ms) {
  clearTimeout(timer);
  timer = setTimeout(connect, ms);
}

/** Opens a new stream, which starts with the history that a new tab needs. */
export function connect() {
  events?.close();
  events = new EventSource(EVENTS);
  connectIn(SILENCE_MS);
  /** @type {Sample[] | null} */
  let samples = null;
  events.addEventListener("history", ({ data }) => {
    samples = JSON.parse(data);
  });
  events.addEventListener("metrics", ({ data }) => {
    tell({ metrics: JSON.parse(data), samples });
    samples = null;
    connectIn(SILENCE_MS);
  });
  // An `EventSource` gives up for good after an answer such as 502, so it is not left to retry.
  events.addEventListener("error", () => {
    events?.close();
    tell(null);
    connectIn(RETRY_MS);
  });
}

// Only a shared worker gets this event: once for each tab.
addEventListener("connect", connect);
